"""The scalogram features."""

import numpy as np

from enginediag.arrays import Columns, Floats, Indices
from enginediag.decompose.methods import Method
from enginediag.features.base import Decision, Feature, Learned, Needs
from enginediag.features.scalogram import choose_modes
from enginediag.settings.project import Config
from enginediag.signals.windows import Batch


def row_hertz(config: Config, sample_rate: float) -> Floats:
    from enginediag.features.scalogram.morse import row_frequencies

    own = config.scalogram
    return row_frequencies(
        sample_rate=sample_rate, voices=own.voices, octaves=own.octaves, top_frequency=own.top_frequency
    )


def _pictures(windows: Floats, sample_rate: float, config: Config) -> Columns:
    from enginediag.features.scalogram.morse import scalogram

    options = {name: value for name, value in vars(config.scalogram).items() if name != "window_s"}
    return {"features": scalogram(windows, sample_rate=sample_rate, **options)}


class Scalogram(Feature):
    shape, section = "picture", "scalogram"
    needs = Needs(extract=("scalogram",))

    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns:
        return _pictures(batch.windows, batch.sample_rate, config)

    def names(self, config: Config, selection: Learned | None, sample_rate: float) -> list[str]:
        rows = row_hertz(config, sample_rate)
        return [f"{hertz:.6g}Hz_column{column + 1}" for hertz in rows for column in range(len(rows))]


class DenoisedScalogram(Scalogram):
    """The vibration paper's feature: the picture of a window less its noisiest modes."""

    method: Method

    def __init__(self, method: Method) -> None:
        self.method, self.seconds = method, method.seconds
        self.reuses_sweep = not method.has_k  # sifting is too slow to repeat
        sweep: tuple[str, ...] = (*method.needs, "denoising.m", "denoising.c", "denoising.delay")
        choose: tuple[str, ...] = ("denoising.turn_margin",)
        if method.has_k:
            sweep, choose = (*sweep, "denoising.k_range", "denoising.k"), (*choose, "denoising.drop")
        self.needs = Needs(sweep, choose, extract=(*method.needs, "scalogram"))

    def sweep(self, batch: Batch, config: Config) -> Columns:
        if self.method.has_k:
            return choose_modes.vmd_entropies(batch, config)
        modes = self.method.modes(batch, config.sifting.modes, config)
        return choose_modes.entropies(modes, batch, config.denoising) | {"modes": modes.astype(np.float32)}

    def choose(self, swept: Columns, states: Indices, config: Config) -> Decision:
        return choose_modes.choose(swept, config.denoising)

    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns:
        assert choice
        modes = batch.swept["modes"] if batch.swept else self.method.modes(batch, choice["k"], config)
        # Rounded as stored modes are, so that diagnosis draws the picture that training drew.
        kept = modes[:, : choice["k"] - choice["drop"]].astype(np.float32)
        return _pictures(kept.sum(axis=1, dtype=np.float64), batch.sample_rate, config)
