"""The warning that goes with an `inaccurate` fit."""

import warnings

from sklearn.exceptions import ConvergenceWarning

from zerogap.certificate import Certificate, Status


def warn_if_inaccurate(certificate: Certificate, tol: float, remedy: str) -> None:
    """Give the gap reached, the gap asked for, and `remedy`: the likely cause and cure, as a sentence."""
    if certificate.status is Status.inaccurate:
        warnings.warn(
            f"Solver terminated early, at a relative gap of {certificate.relative_gap:.2e} and a KKT "
            f"violation of {certificate.stationarity:.2e}; tol={tol:g} was asked for. {remedy}",
            ConvergenceWarning,
            stacklevel=3,
        )
