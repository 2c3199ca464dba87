"""The decompositions by name. A new one is a new file and a line here."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from enginediag.lookup import load


@dataclass(frozen=True)
class Method:
    function: str
    section: str
    options: tuple[str, ...]
    seeded: bool = False
    low_first: bool = False

    @property
    def needs(self) -> tuple[str, ...]:
        return (*(f"{self.section}.{option}" for option in self.options), *(("seed",) * self.seeded))

    def keywords(self, settings: Any) -> dict[str, Any]:
        return {option: getattr(getattr(settings, self.section), option) for option in self.options}


METHODS = {
    "vmd": Method("decompose.vmd:vmd", "vmd", ("alpha", "tau", "tol", "max_iter"), low_first=True),
    "emd": Method("decompose.emd:emd", "sifting", ("sifts",)),
    "eemd": Method("decompose.emd:eemd", "sifting", ("sifts", "trials", "noise"), seeded=True),
    "ceemd": Method("decompose.emd:ceemd", "sifting", ("sifts", "trials", "noise"), seeded=True),
    "lmd": Method("decompose.lmd:lmd", "sifting", ("sifts",)),
}


def modes_low_to_high(
    name: str, windows: NDArray[np.float64], k: int, settings: Any, window_ids: NDArray[np.int64]
) -> NDArray[np.float64]:
    """(windows, k, samples). Ensembles draw each window's noise from its id and the project's seed."""
    method = METHODS[name]
    keywords = method.keywords(settings)
    if method.seeded:
        keywords["seed"] = window_ids ^ (settings.seed << 31)
    modes = load(method.function)(windows, k, **keywords).modes
    return modes if method.low_first else modes[:, ::-1]
