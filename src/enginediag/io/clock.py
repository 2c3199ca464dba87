"""The sample rate, from what a file states and from its time column."""

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from enginediag.errors import InputError
from enginediag.io.recording import BLOCK

AGREEMENT = 1e-3
_SINGLE_PRECISION = 1e-7
_GIVE_RATE = "Give `sample_rate` in Hz"
# The leading digits of the usual rates whose rounded times step by one or two last digits.
_USUAL_RATES = np.array([0.512, 0.6, 0.625, 0.64, 0.65536, 0.75, 0.768, 0.8, 0.8192, 0.882, 0.96])


@dataclass(frozen=True)
class Stated:
    """A rate that a file states. `rounding` is the relative error that its printed digits allow."""

    hertz: float
    rounding: float = 0.0
    may_be_speed: bool = False  # `fs` also stands for the frequency of the shaft


@dataclass(frozen=True)
class Clock:
    """All that a file says about when one channel's samples were taken."""

    stated: tuple[Stated, ...] = ()
    times: NDArray[np.float64] | None = None
    unit_s: float | None = None  # seconds in one unit of `times`, where known
    doubt: str = ""  # why the samples may not be evenly spaced
    last_digit: float = 0.0  # the place to which `times` were printed, or 0 if they are binary
    is_own: bool = False  # whether `times` belong to one channel, which may run at a fraction of the rate

    @property
    def is_silent(self) -> bool:
        return not self.stated and not self.doubt and self.times is None

    def rate(self) -> float:
        """The rate in Hz, or an InputError that says why the file does not settle it."""
        if self.doubt:
            raise InputError(f"{self.doubt} {_GIVE_RATE} to read its samples as evenly spaced.")
        stated = self._one_statement()
        if self.times is None or len(self.times) < 2:
            if stated is None:
                raise InputError(f"It states no sample rate and has no time column. {_GIVE_RATE}.")
            if stated.may_be_speed:
                raise InputError(
                    f"Its `fs` of {stated.hertz:.6g} Hz is too low for the sample rate of sound or "
                    f"vibration, and may be the speed of a shaft. {_GIVE_RATE}."
                )
            return stated.hertz
        step, error = _fit(self.times, self.last_digit, stated)
        if stated is not None and (hertz := self._reconcile(stated, step, error)):
            return hertz
        if math.isclose(step * (self.unit_s or 1), 1):
            raise InputError(f"It states no sample rate, and its time only counts the rows. {_GIVE_RATE}.")
        if self.unit_s is None:
            raise InputError(
                f"It states no sample rate, and the unit of its time column is unknown: the rate is "
                f"{1 / step:.6g} Hz if that is seconds, {1000 / step:.6g} Hz if milliseconds. {_GIVE_RATE}."
            )
        if error > 10 * AGREEMENT:
            raise InputError(f"Its time column has too few digits to give the sample rate. {_GIVE_RATE}.")
        return _tidy(1 / (step * self.unit_s), error)

    def _one_statement(self) -> Stated | None:
        usable = [s for s in self.stated if 0 < s.hertz < math.inf]
        usable = [s for s in usable if not s.may_be_speed] or usable
        best = min(usable, key=lambda s: s.rounding, default=None)
        for other in usable:
            if best and abs(other.hertz / best.hertz - 1) > AGREEMENT + other.rounding + best.rounding:
                raise InputError(
                    f"It states two sample rates, {best.hertz:.6g} and {other.hertz:.6g} Hz. {_GIVE_RATE}."
                )
        return best and replace(best, hertz=_tidy(best.hertz, _SINGLE_PRECISION))

    def _reconcile(self, stated: Stated, step: float, error: float) -> float | None:
        """The rate on which a statement and the times agree. None if the statement was no rate after all."""
        if self.unit_s is None and math.isclose(step, 1):
            return None if stated.may_be_speed else stated.hertz
        for unit_s in [self.unit_s] if self.unit_s else [1, 1e-3, 1e-6, 1e-9]:
            fitted = 1 / (step * unit_s)
            mismatch = abs(fitted / stated.hertz - 1)
            if mismatch <= error + AGREEMENT + stated.rounding:
                was_rounded = error < mismatch <= stated.rounding + error
                return _tidy(fitted, error) if was_rounded else stated.hertz
        if stated.may_be_speed:
            return None
        divider = stated.hertz * step * (self.unit_s or 1)
        if self.is_own and abs(round(divider) / divider - 1) <= error + _SINGLE_PRECISION:
            return stated.hertz / round(divider)
        raise InputError(
            f"It states a sample rate of {stated.hertz:.6g} Hz, which contradicts the "
            f"{1 / (step * (self.unit_s or 1)):.6g} Hz of its time column. {_GIVE_RATE}."
        )


def from_interval(seconds: float, rounding: float = 0.0) -> tuple[Stated, ...]:
    """The rate that an increment states. Software writes 1 where it knows none."""
    return (Stated(1 / seconds, rounding),) if seconds > 0 and seconds != 1 else ()


def _tidy(hertz: float, error: float) -> float:
    return float(round(hertz)) if abs(round(hertz) - hertz) <= error * hertz else hertz


def _fit(times: NDArray[np.float64], last_digit: float, stated: Stated | None) -> tuple[float, float]:
    """The least-squares step of evenly spaced times, and a bound on its relative error."""
    count = len(times)
    if not math.isfinite(times.min()) or not math.isfinite(times.max()):
        raise InputError(f"Its time column has empty or NaN cells. {_GIVE_RATE} to ignore that column.")
    chord = float(times[-1] - times[0]) / (count - 1)
    ramp = np.arange(min(count, BLOCK), dtype=np.float64)
    total = moment = 0.0
    least, most = math.inf, -math.inf
    for start in range(0, count, BLOCK):
        steps = np.diff(times[max(start - 1, 0) : start + BLOCK])
        least, most = min(least, steps.min()), max(most, steps.max())
        off_chord = _off_line(times, start, ramp, times[0], chord)
        subtotal = float(off_chord.sum())
        total += subtotal
        moment += float(off_chord @ ramp[: len(off_chord)]) + (start - (count - 1) / 2) * subtotal
    step = chord + moment / (count * (count**2 - 1) / 12)
    origin = times[0] + total / count - (step - chord) * (count - 1) / 2
    scatter = max(
        float(np.abs(_off_line(times, start, ramp, origin, step)).max()) for start in range(0, count, BLOCK)
    )
    is_even = (most < 1.75 * least and scatter <= step) or _is_jitter(times, step, least, most, scatter)
    if not is_even and not (
        _is_rounded(times, least, most, scatter)
        and (least == 0 or _lost_no_rows(step, least, last_digit, stated))
    ):
        raise InputError(
            f"{_unevenness(times, least, most)} {_GIVE_RATE} to read the samples as evenly spaced."
        )
    return step, 2 * scatter / (step * (count - 1)) + _SINGLE_PRECISION


def _off_line(
    times: NDArray[np.float64], start: int, ramp: NDArray[np.float64], origin: float, step: float
) -> NDArray[np.float64]:
    block = times[start : start + BLOCK]
    line = ramp[: len(block)] * step
    line += origin + start * step
    return np.subtract(block, line, out=line)


def _is_jitter(times: NDArray[np.float64], step: float, least: float, most: float, scatter: float) -> bool:
    """Whether each stamp is just a little early or late.

    Then steps spread evenly to both sides and most are near the mean. Lost rows leave only long ones.
    """
    short, long = step - least, most - step
    if least <= 0 or scatter >= step / 2 or max(short, long) > 1.5 * min(short, long):
        return False
    # Jitter gives steps a kurtosis of 2.4 or more, and the two clusters of frequent losses less than 2.
    squares = (np.diff(times[:BLOCK]) - step) ** 2
    return bool(np.mean(squares**2) > 2.05 * np.mean(squares) ** 2)


def _lost_no_rows(step: float, least: float, last_digit: float, stated: Stated | None) -> bool:
    """Whether single and double steps are rounding. Losing every seventh row leaves the very same steps."""
    if stated and any(abs(step * unit_s * stated.hertz - 1) < AGREEMENT for unit_s in (1, 1e-3, 1e-6, 1e-9)):
        return True
    is_last_digit = math.isclose(least, last_digit, rel_tol=0.01)
    return is_last_digit and bool(np.abs(_USUAL_RATES * step / last_digit - 1).min() < AGREEMENT)


def _is_rounded(times: NDArray[np.float64], least: float, most: float, scatter: float) -> bool:
    """Whether uneven steps come from printing even times with too few digits.

    Then steps are 0 or 1 last digit, or 1 or 2. Both kinds are common, and time never leaves its line.
    """
    digit = most - least
    if least < 0 or digit <= 0 or scatter > 0.7 * digit or (least and abs(least / digit - 1) > 0.01):
        return False
    starts = range(0, len(times), BLOCK)
    long = sum(np.count_nonzero(np.diff(times[at : at + BLOCK + 1]) > least + digit / 2) for at in starts)
    rarer = min(long, len(times) - 1 - long)
    repeats_throughout = least == 0 and rarer == long
    return bool(rarer >= max(3, 0 if repeats_throughout else 0.01 * len(times)))


def _unevenness(times: NDArray[np.float64], least: float, most: float) -> str:
    if 0 < most < 1.75 * least:
        return "Its time column is uneven: the rate changes along the file."
    worst = least if least <= 0 else most
    for start in range(0, len(times), BLOCK):
        found = np.flatnonzero(np.diff(times[start : start + BLOCK + 1]) == worst)
        if found.size:
            break
    at = start + int(found[0])
    fault = "runs backwards" if worst < 0 else "repeats" if worst == 0 else "has a gap"
    return f"Its time column {fault} after sample {at + 1}, from {times[at]:.10g} to {times[at + 1]:.10g}."
