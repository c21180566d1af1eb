"""Names for the array types that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

# OpenCV's stubs return arrays of unknown dtype, so these two document rather than enforce.
Pixels = NDArray[Any]
Floats = NDArray[Any]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
