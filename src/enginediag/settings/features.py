"""Settings of decompositions and features. The root config.yaml explains each one."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Ge, Gt, Le, MinLen

from enginediag.settings.bounds import Count, ModeCount, NonNegative, Positive, Share, WindowSeconds


@dataclass(frozen=True)
class VmdSettings:
    alpha: Positive = 2000.0
    tau: Annotated[float, Ge(0), Le(4)] = 0.0
    tol: NonNegative = 1e-7
    max_iter: Count = 500


@dataclass(frozen=True)
class SiftingSettings:
    modes: ModeCount = 8
    sifts: Count = 10
    trials: Annotated[int, Ge(2)] = 100
    noise: Positive = 0.2


@dataclass(frozen=True)
class CepstraSettings:
    window_s: WindowSeconds = 0.5
    filters: Annotated[int, Ge(2), Le(128)] = 13
    pre_emphasis: Annotated[float, Ge(0), Le(1)] = 0.97
    frame_s: Positive = 0.025
    hop_s: Positive = 0.015


@dataclass(frozen=True)
class MappingSettings:
    k_range: tuple[ModeCount, ModeCount] = (2, 9)
    settled_share: Share = 0.05
    top_share: Annotated[float, Gt(0), Le(1)] = 0.625
    min_filters: Count = 4
    filter_share: Share = 0.9
    k: ModeCount | None = None
    modes: Annotated[tuple[ModeCount, ...], MinLen(1)] | None = None
    filter_ranges: tuple[tuple[Count, Count], ...] | None = None


@dataclass(frozen=True)
class DenoisingSettings:
    k_range: tuple[ModeCount, ModeCount] = (3, 7)
    m: Annotated[int, Ge(1), Le(6)] = 2
    c: Annotated[int, Ge(2), Le(16)] = 8
    delay: Count = 1
    turn_margin: NonNegative = 0.05
    k: ModeCount | None = None
    drop: Annotated[int, Ge(0)] | None = None


@dataclass(frozen=True)
class ScalogramSettings:
    window_s: WindowSeconds = 0.25
    gamma: Positive = 3.0
    time_bandwidth: Positive = 60.0
    voices: Count = 10
    octaves: Positive = 8.5
    top_frequency: Annotated[float, Gt(0), Le(0.5)] = 0.45
    range_db: Positive | None = 40.0


@dataclass(frozen=True)
class SpectrumSettings:
    window_s: WindowSeconds = 0.5
