"""The built-in kernel functions."""

from dataclasses import dataclass

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid")
LINEAR, POLY, RBF, SIGMOID = range(4)


@dataclass(frozen=True)
class Kernel:
    """x·z, (γ x·z + coef0)^degree, exp(−γ‖x − z‖²) or tanh(γ x·z + coef0)."""

    name: str
    gamma: float = 1.0
    degree: int = 3
    coef0: float = 0.0

    @property
    def code(self) -> int:
        return KERNEL_NAMES.index(self.name)

    @property
    def is_psd(self) -> bool:
        """Whether every Gram matrix of this kernel is positive semidefinite."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)
