"""The cepstral features."""

from typing import Any

from numpy.typing import NDArray

from enginediag.arrays import Columns, Indices
from enginediag.decompose.methods import Method
from enginediag.features.base import Decision, Feature, Learned, Needs
from enginediag.features.cepstral import choose_k, mapping, mel
from enginediag.features.cepstral.mode_mel import mode_outputs
from enginediag.settings.project import Config
from enginediag.signals.windows import Batch


def _frame_names(coefficients: list[str], config: Config) -> list[str]:
    return [
        f"frame{frame + 1}_{name}"
        for frame in range(mel.frame_count(config.cepstra))
        for name in coefficients
    ]


class _Cepstral(Feature):
    shape, section = "sequence", "cepstra"

    def check(self, config: Config, sample_rate: float) -> None:
        mel.check_filters(sample_rate, config.cepstra)


class Mfcc(_Cepstral):
    needs = Needs(extract=("cepstra",))

    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns:
        return {"features": mel.cepstrum(mel.log_mel(batch.windows, batch, config.cepstra))}

    def names(self, config: Config, selection: Learned | None, sample_rate: float) -> list[str]:
        return _frame_names([f"c{order}" for order in range(config.cepstra.filters)], config)


class MappedMfcc(_Cepstral):
    """The acoustic paper's feature: the cepstra of chosen modes, each over its own mel filters."""

    method: Method

    def __init__(self, method: Method) -> None:
        self.method, self.seconds = method, method.seconds
        extract = (*method.needs, "cepstra")
        select = ("mapping.top_share", "mapping.min_filters", "mapping.filter_share")
        self.needs = Needs(extract=extract, select=select)
        if method.has_k:
            self.needs = Needs(
                sweep=(*method.needs, "mapping.k_range", "mapping.k"),
                choose=("mapping.k_range", "mapping.k", "mapping.settled_share"),
                extract=extract,
                select=(*select, "mapping.modes", "mapping.filter_ranges"),
            )

    def sweep(self, batch: Batch, config: Config) -> Columns:
        return choose_k.centroids(batch, config)

    def choose(self, swept: Columns, states: Indices, config: Config) -> Decision:
        return choose_k.choose(swept, states, config.mapping)

    def extract(self, batch: Batch, config: Config, choice: Learned | None) -> Columns:
        modes = self.method.modes(batch, choice["k"] if choice else config.sifting.modes, config)
        return mode_outputs(modes, batch, config.cepstra)

    def select(self, extracted: Columns, states: Indices, config: Config) -> Decision:
        return mapping.select(extracted, states, config.mapping)

    def finish(self, extracted: Columns, selection: Learned | None) -> NDArray[Any]:
        assert selection
        return mapping.mapped_cepstra(extracted["log_mel"], **selection)

    def names(self, config: Config, selection: Learned | None, sample_rate: float) -> list[str]:
        assert selection
        mapped = zip(selection["modes"], selection["filter_ranges"], strict=True)
        return _frame_names(
            [f"mode{mode}_c{order}" for mode, (first, last) in mapped for order in range(last - first + 1)],
            config,
        )
