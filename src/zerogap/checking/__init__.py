"""The float64 check of the kernel dual, which has the last word. It imports no solver."""
