"""Linear and quadratic programs and their duals."""
