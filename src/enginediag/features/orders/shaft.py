"""A shaft's own orders, and the lines between them that a damaged bearing gives its envelope."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from enginediag.arrays import Floats, Indices, Singles
from enginediag.features.orders.folding import Folded, span_spectra, taper
from enginediag.features.orders.names import ORDER_ZONES, SHAFT_ORDERS
from enginediag.signals.envelopes import running_mean

_LOWEST_ORDER, _HIGHEST_ORDER = 0.3, 17
_MEAN_OVER_LOG_MEAN = 1.8  # of noise power
# Bearings of 7 to 9 balls: the orders at which balls pass a spot on a race, and how many sidebands it has.
# A spot on the inner race turns through the load once a revolution, which gives it more.
_RACES = ((2.6, 4.2, 1), (4.2, 5.9, 2))
# What differs from machine to machine is kept near the linear model's least variance, so that a race's
# pattern, which holds on any machine, outweighs it wherever there is one.
_MINOR = 0.05


def ramp(values: Singles | Floats, low: float, high: float) -> Singles:
    """0 up to `low`, and 1 from `high`."""
    return ((values - low) / (high - low)).clip(0, 1).astype(np.float32)


@dataclass(frozen=True)
class _Lines:
    """Envelope spectra of what does not repeat with the cycle, pooled over bands: (spans, orders)."""

    per_order: int
    over_floor: Singles  # 1 in noise
    excess: Singles  # power above the floor

    @cached_property
    def orders(self) -> Floats:
        return np.arange(self.excess.shape[1]) / self.per_order

    @cached_property
    def amplitude(self) -> Singles:
        return np.sqrt(self.excess)

    @cached_property
    def strength(self) -> Singles:
        """A line's amplitude with that of its harmonics, since knocks have them."""
        places, own = np.arange(len(self.orders)), self.amplitude
        return own + sum(np.minimum(_near(own, k * places[None]), 2 * own) / k for k in (2, 3))

    @cached_property
    def strongest(self) -> Singles:
        return self.strength[:, self.orders > _LOWEST_ORDER].max(axis=1, keepdims=True) + 1e-9

    def between(self, low: float, high: float) -> slice:
        first = int(np.ceil(low * self.per_order))
        return slice(first, max(int(np.ceil(high * self.per_order)), first + 1))


def _near(values: Singles, places: Indices) -> Singles:
    """The most within one point of each place, in each row, and 0 beyond the end."""
    padded = np.pad(values, ((0, 0), (1, 3)))
    widest = np.maximum(np.maximum(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
    return np.take_along_axis(widest, np.minimum(places, widest.shape[1] - 1), axis=1)


def shaft_features(folded: Folded, revolutions_per_cycle: int) -> Singles:
    """The columns `SHAFT_NAMES`. They are shares, which do not grow with a fault once it is clear."""
    envelopes = folded.envelopes[:, 1:]
    window = taper(envelopes.shape[2])
    per_order = 2 * len(window) * revolutions_per_cycle
    # Nearly flat weights keep a line that lies close to a whole order, yet ignore a click at a take's end.
    weights = window**0.25
    repeated = (envelopes * weights).sum(axis=2, keepdims=True) / weights.sum(axis=0)
    whole, rest = (
        span_spectra(envelopes - mean)[..., : _HIGHEST_ORDER * per_order] for mean in (1, repeated)
    )
    floor = _MEAN_OVER_LOG_MEAN * np.exp(running_mean(np.log(whole + 1e-12), 3 * per_order // 2)) + 1e-6
    noise = floor[..., per_order:].mean(axis=2, keepdims=True)
    lines = _Lines(per_order, (rest / floor).mean(axis=1), ((rest - floor) / noise).mean(axis=1).clip(0))

    races = [_race_pattern(lines, *race) for race in _RACES]
    clear = ramp(lines.over_floor, 3.5, 6) * (lines.strength / lines.strongest) ** 2
    zones = np.stack([clear[:, lines.between(*zone)].max(axis=1) for zone in pairwise(ORDER_ZONES)], axis=1)
    whole_orders = per_order * np.arange(1, 2 * SHAFT_ORDERS + 1)
    swells = np.sqrt(((whole - floor) / noise).mean(axis=1).clip(0))[:, whole_orders[:SHAFT_ORDERS]]
    tones = span_spectra(folded.signal)[:, whole_orders]
    minor = (
        np.maximum(zones[:, :-1], zones[:, 1:]),
        swells / (swells + lines.strongest + 3),
        np.sqrt(tones[:, :SHAFT_ORDERS] / (tones.sum(axis=1, keepdims=True) + 1e-30)),
    )
    return np.hstack([*races, _MINOR * np.hstack(minor)])


def _race_pattern(lines: _Lines, low: float, high: float, sidebands: int) -> Singles:
    """(spans, 1): 1 where the envelope knocks at an order from `low` to `high`, and does little else."""
    zone = lines.between(low, high)
    peak = zone.start + lines.strength[:, zone].argmax(axis=1, keepdims=True)
    around = peak + np.arange(-1, 2)
    weights = np.take_along_axis(lines.excess, around, axis=1) + 1e-9
    order = np.average(lines.orders[around], axis=1, weights=weights, keepdims=True)

    from_harmonic = lines.orders - order * np.maximum(np.rint(lines.orders / order), 1)
    from_family = np.abs(from_harmonic - np.rint(from_harmonic).clip(-sidebands, sidebands))
    in_family = from_family < 3 / lines.per_order + 0.005 * lines.orders
    power = lines.excess * ramp(lines.over_floor, 2.5, 4) * (lines.orders > _LOWEST_ORDER)
    explained = (power * in_family).sum(axis=1, keepdims=True) / (power.sum(axis=1, keepdims=True) + 1e-9)

    clarity = np.take_along_axis(lines.over_floor, peak, axis=1) + _near(lines.over_floor, 2 * peak) / 2
    rivals = lines.strength[:, lines.orders >= _RACES[0][0]]
    lead = np.take_along_axis(lines.strength, peak, axis=1) / (rivals.max(axis=1, keepdims=True) + 1e-9)
    # Knocks have a second harmonic, as two beating tones hardly do, and no line at a half or a third.
    relative = _near(lines.amplitude, np.rint(peak * [2, 1 / 2, 1 / 3]).astype(int))
    relative /= _near(lines.amplitude, peak) + 1e-9
    knocks = ramp(relative[:, :1], 0.1, 0.25) * (
        1 - ramp(relative[:, 1:].max(axis=1, keepdims=True), 0.5, 0.8)
    )
    return ramp(clarity, 3.65, 5.15) * ramp(lead, 0.8, 1) * ramp(explained, 0.4, 0.6) * knocks
