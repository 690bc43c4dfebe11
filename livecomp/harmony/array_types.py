"""Type aliases for the integer and boolean arrays of this package."""

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]
