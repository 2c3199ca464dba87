"""One channel of one file, as every later stage sees it."""

import re
import unicodedata
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

# Long signals are walked in pieces of this many samples, so that temporaries stay in the cache.
BLOCK = 1 << 16

_SYMBOLS = {
    r"volts?": "V",
    r"pascals?|pa": "Pa",
    r"newtons?": "N",
    r"amp(?:ere)?s?": "A",
    r"met(?:er|re)s?": "m",
    r"sec(?:ond)?s?": "s",
    r"g's|gs|gn|g": "g",
    r"v": "V",
}
_PREFIXES = {"micro": "u", "milli": "m", "kilo": "k", "μ": "u", "mv": "mV", "kpa": "kPa"}


@dataclass(frozen=True)
class Recording:
    samples: NDArray[np.float64]
    sample_rate: float
    unit: str = ""
    channel: str = ""
    encoding_format: str = field(default="", repr=False)  # how the samples were stored, such as PCM_16


def same_unit(a: str, b: str) -> bool:
    """Whether two spellings mean one unit. An unstated unit matches any.

    >>> same_unit("m/s^2", "m/s²"), same_unit("Volts", "V"), same_unit("mV", "MV")
    (True, True, False)
    """
    first, second = _spelling(a), _spelling(b)
    return not first or not second or first == second


def _spelling(unit: str) -> str:
    text = unicodedata.normalize("NFKC", unit).replace("\N{MINUS SIGN}", "-")
    text = re.sub(r"[\s^*·.()\[\]]", "", text)
    text = re.sub(r"[A-Za-zμ']+", lambda word: _symbol(word[0]), text)
    return re.sub(r"/s/s$|/?s-2$|/ss$", "/s2", text)


def _symbol(word: str) -> str:
    for prefix, short in _PREFIXES.items():
        if word.startswith(prefix):
            return short + _symbol(word.removeprefix(prefix))
    return next((symbol for names, symbol in _SYMBOLS.items() if re.fullmatch(names, word, re.I)), word)
