"""Names for the array types used throughout."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""A two-dimensional NumPy array or a SciPy CSR matrix."""

EPSILON = float(np.finfo(np.float64).eps)
