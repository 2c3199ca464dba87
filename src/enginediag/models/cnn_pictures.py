"""The CNN's input: pictures and their colour map."""

import numpy as np
from numpy.typing import NDArray

Pictures = NDArray[np.uint8]

SIDE = 227
# Red, green and blue for each intensity. They are multiples of 1/64, so short float32 sums are exact.
JET = np.clip(1.5 - np.abs(np.arange(1, 257)[:, None] / 64 - [3, 2, 1]), 0, 1).astype(np.float32)
