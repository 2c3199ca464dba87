"""Settings of classifiers. The root config.yaml explains each one."""

from dataclasses import dataclass
from typing import Annotated, Literal

from annotated_types import Ge, Le, MinLen

from enginediag.settings.bounds import Count, Dropout, Positive

Width = Annotated[int, Ge(1), Le(4096)]


@dataclass(frozen=True)
class NetworkSettings:
    """What the networks on sequences share."""

    dropout: Dropout = 0.2
    epochs: Count = 35
    batch_size: Count = 32
    learning_rate: Positive = 1e-3
    decay_after: Count = 30
    decay: Positive = 0.1


@dataclass(frozen=True)
class LstmSettings(NetworkSettings):
    units: Width = 100


@dataclass(frozen=True)
class RnnSettings(NetworkSettings):
    units: Width = 204


@dataclass(frozen=True)
class Cnn1dSettings(NetworkSettings):
    filters: Width = 64
    units: Width = 150


@dataclass(frozen=True)
class LstmHeadSettings(NetworkSettings):
    units: Width = 32
    steps: Literal[1, 2, 4, 8, 16, 32, 64] = 8


@dataclass(frozen=True)
class SvmSettings:
    c: Annotated[tuple[Positive, ...], MinLen(1)] = (1.0, 10.0, 100.0)
    gamma: Annotated[tuple[Positive, ...], MinLen(1)] = (0.1, 0.3, 1.0, 3.0)  # times 1 / features
    folds: Annotated[int, Ge(2)] = 3
    search_windows: Annotated[int, Ge(100), Le(10_000)] = 2000


@dataclass(frozen=True)
class ForestSettings:
    trees: Annotated[int, Ge(1), Le(5000)] = 100
    min_leaf: Count = 1


@dataclass(frozen=True)
class ElmSettings:
    units: Width = 500
    ridge: Positive = 1.0


@dataclass(frozen=True)
class DbnSettings:
    units: Annotated[tuple[Width, ...], MinLen(1)] = (64, 32)
    pretrain_epochs: Count = 50
    pretrain_rate: Positive = 0.1
    epochs: Count = 100
    batch_size: Count = 32
    learning_rate: Positive = 0.01


@dataclass(frozen=True)
class CnnSettings:
    epochs: Count = 30
    batch_size: Count = 20
    learning_rate: Positive = 0.01
    dropout: Dropout = 0.2
