"""What every decomposition returns."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Decomposition:
    """Modes plus residual equal the input. Leading axes are the input's batch axes."""

    modes: NDArray[np.float64]  # (..., K, N)
    residual: NDArray[np.float64]  # (..., N)
    center_frequencies: NDArray[np.float64]  # (..., K), in cycles per sample
    n_iter: NDArray[np.int64]  # (...)
    converged: NDArray[np.bool_]  # (...)
