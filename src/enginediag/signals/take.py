"""A recording made ready for analysis: a signal for each sensor, and the machine's speed."""

import hashlib
import math
from dataclasses import dataclass, field, replace

import numpy as np

from enginediag.arrays import Floats
from enginediag.io.quality import silent_stretches
from enginediag.io.recording import Recording
from enginediag.signals.speed import Speed

RATE_TOLERANCE = 1e-3
ONLY_SENSOR = ""  # the sensor of a project that names none


def same_rate(a: float, b: float) -> bool:
    return math.isclose(a, b, rel_tol=RATE_TOLERANCE)


@dataclass(frozen=True)
class Outline:
    """Enough of a signal to place its windows without its samples."""

    n_samples: int
    sample_rate: float
    offset_s: float  # where in its file the signal starts
    silences: list[tuple[float, float]]
    digest: str

    @property
    def duration_s(self) -> float:
        return self.n_samples / self.sample_rate

    @property
    def seed(self) -> int:
        """For random draws that follow from the signal's content."""
        return int(self.digest[:15], 16)


@dataclass(frozen=True)
class Signal:
    samples: Floats
    outline: Outline

    @classmethod
    def of(cls, recording: Recording, to_rate: float | None = None, offset_s: float = 0.0) -> "Signal":
        """Resampled to `to_rate` if that differs. Training and diagnosis both prepare a recording here."""
        samples, rate = recording.samples, recording.sample_rate
        if to_rate and not same_rate(rate, to_rate):
            import soxr

            # A sensor's offset would otherwise ring at both ends.
            samples, rate = soxr.resample(samples - samples.mean(), rate, to_rate), to_rate
        samples = np.ascontiguousarray(samples)
        digest = hashlib.sha256(samples.data).hexdigest()
        return cls(samples, Outline(len(samples), float(rate), offset_s, silent_stretches(recording), digest))

    @property
    def sample_rate(self) -> float:
        return self.outline.sample_rate

    def with_silence_kept(self) -> "Signal":
        return replace(self, outline=replace(self.outline, silences=[]))


@dataclass(frozen=True)
class Take:
    signals: dict[str, Signal]  # by sensor
    speed: Speed | None = None  # as a tacho or an rpm channel measured it
    nominal_rpm: float | None = None
    tracked: dict[str, Speed] = field(default_factory=dict, init=False, repr=False)  # by sensor, once found
