"""The whole config of a project."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Ge, Le, MinLen

from enginediag.settings import features, models
from enginediag.settings.bounds import Count, Dropout, Positive, Share
from enginediag.settings.machine import MachineSettings, SpeedSettings
from enginediag.settings.simulation import SimulationSettings

SIMULATED = "simulated"


@dataclass(frozen=True)
class EvaluationSettings:
    split: str = "auto"
    folds: Annotated[int, Ge(2)] = 5
    holdout: Share | None = None
    windows_per_state: Annotated[int, Ge(2)] | None = None
    label_columns: tuple[str, ...] = ()


@dataclass(frozen=True)
class StudySettings:
    lstm_units: Annotated[tuple[Count, ...], MinLen(1)] = (50, 80, 100, 120)
    lstm_dropouts: Annotated[tuple[Dropout, ...], MinLen(1)] = (0.1, 0.2, 0.3)
    sample_sizes: Annotated[tuple[Annotated[int, Ge(2)], ...], MinLen(1)] = (30, 60, 120, 240)
    head_repeats: Count = 5
    snr_db: Annotated[tuple[float, ...], MinLen(1)] = (20.0, 10.0, 5.0, 0.0, -5.0)


@dataclass(frozen=True)
class Config:
    __pydantic_config__ = {"allow_inf_nan": False, "coerce_numbers_to_str": True}  # noqa: RUF012

    recordings: str = "recordings.csv"
    sample_rate: Positive | None = None
    pipelines: Annotated[tuple[str, ...], MinLen(1)] = (
        "vmmfcc/lstm",
        "vmd-cwt/cnn-svm",
        "spectrum/linear",
        "combined/linear",
    )
    studies: tuple[str, ...] = ()
    seed: Annotated[int, Ge(0), Le(2**31 - 1)] = 0
    device: Literal["auto", "cpu", "gpu"] = "auto"
    flag_unknown: bool = True
    healthy: str | None = None
    sensors: dict[str, str] | None = None
    machine: MachineSettings = field(default_factory=MachineSettings)
    speed: SpeedSettings = field(default_factory=SpeedSettings)
    evaluation: EvaluationSettings = field(default_factory=EvaluationSettings)
    study: StudySettings = field(default_factory=StudySettings)
    simulation: SimulationSettings = field(default_factory=SimulationSettings)
    vmd: features.VmdSettings = field(default_factory=features.VmdSettings)
    sifting: features.SiftingSettings = field(default_factory=features.SiftingSettings)
    cepstra: features.CepstraSettings = field(default_factory=features.CepstraSettings)
    mapping: features.MappingSettings = field(default_factory=features.MappingSettings)
    denoising: features.DenoisingSettings = field(default_factory=features.DenoisingSettings)
    scalogram: features.ScalogramSettings = field(default_factory=features.ScalogramSettings)
    spectrum: features.SpectrumSettings = field(default_factory=features.SpectrumSettings)
    lstm: models.LstmSettings = field(default_factory=models.LstmSettings)
    rnn: models.RnnSettings = field(default_factory=models.RnnSettings)
    cnn1d: models.Cnn1dSettings = field(default_factory=models.Cnn1dSettings)
    svm: models.SvmSettings = field(default_factory=models.SvmSettings)
    cnn: models.CnnSettings = field(default_factory=models.CnnSettings)
    forest: models.ForestSettings = field(default_factory=models.ForestSettings)
    elm: models.ElmSettings = field(default_factory=models.ElmSettings)
    lstm_head: models.LstmHeadSettings = field(default_factory=models.LstmHeadSettings)
    dbn: models.DbnSettings = field(default_factory=models.DbnSettings)
