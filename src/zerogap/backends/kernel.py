"""The built-in kernel functions."""

import math
from dataclasses import dataclass

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid")
LINEAR, POLY, RBF, SIGMOID = range(4)
LOG2_E = math.log2(math.e)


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
    def factor(self) -> float:
        """What multiplies an inner product or a squared distance."""
        return 1.0 if self.name == "linear" else self.gamma

    def affine_form(self, factor: float, by_norms: bool) -> tuple[float, float, float]:
        """(scale, a, b): the kernel is its function of scale · s + offset(x) + offset(z), with offset a + b·γ‖x‖².

        s is x·z, or for RBF unless `by_norms` it is ‖x − z‖². RBF's function is 2ᵗ. `factor` is 1 for rows
        that are already scaled.
        """
        if self.name != "rbf":
            return factor, 0.0 if self.name == "linear" else self.coef0 / 2, 0.0
        return (2 * factor * LOG2_E, 0.0, -LOG2_E) if by_norms else (-factor * LOG2_E, 0.0, 0.0)

    @property
    def is_psd(self) -> bool:
        """Whether every Gram matrix of this kernel is positive semidefinite."""
        return self.name in ("linear", "rbf") or (self.name == "poly" and self.coef0 >= 0)
