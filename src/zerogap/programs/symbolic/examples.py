"""Textbook models of symbolic size. Each is only a statement of the primal: `derive` does the rest."""

STANDARD_LP = "min c'x s.t. Ax = b, x >= 0"

INEQUALITY_QP = "min 1/2 x'Qx + c'x s.t. Ax <= b given Q positive definite"

RIDGE = "min 1/2 ||r||^2 + gamma/2 ||w||^2 s.t. alpha: Xw + r = y over w, r given gamma > 0"

HARD_MARGIN_SVM = "min 1/2 ||w||^2 s.t. alpha: diag(y)(Xw + b 1) >= 1 over w, b"

SOFT_MARGIN_SVM = """
min 1/2 ||w||^2 + C sum(xi)
s.t. alpha: diag(y)(Xw + b 1) >= 1 - xi
     xi >= 0
over w, b, xi
given C > 0
"""
