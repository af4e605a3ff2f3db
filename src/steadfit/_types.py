"""Names for the array types that the layers pass to each other."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

EPS = float(np.finfo(np.float64).eps)

Floats: TypeAlias = NDArray[np.float64]
Integers: TypeAlias = NDArray[np.int64]
Mask: TypeAlias = NDArray[np.bool_]
# A two-dimensional NumPy array or a SciPy CSR array; SciPy ships no types.
Matrix: TypeAlias = Any
