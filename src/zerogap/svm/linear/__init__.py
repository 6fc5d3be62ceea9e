"""LinearSVC and LinearSVR, which store and certify w itself."""
