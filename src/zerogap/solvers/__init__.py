"""Solvers for the box-constrained dual. They know no SVM and no estimator."""
