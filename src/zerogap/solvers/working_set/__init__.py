"""The working-set solver for kernel duals. `loop` is the place to start reading."""
