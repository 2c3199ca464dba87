"""Settings of classifiers. The root config.yaml explains each one."""

from dataclasses import dataclass

from enginediag.settings.bounds import Count, Dropout, Positive


@dataclass(frozen=True)
class LstmSettings:
    units: Count = 100
    dropout: Dropout = 0.2
    epochs: Count = 35
    batch_size: Count = 32
    learning_rate: Positive = 1e-3
    decay_after: Count = 30
    decay: Positive = 0.1


@dataclass(frozen=True)
class CnnSettings:
    epochs: Count = 30
    batch_size: Count = 20
    learning_rate: Positive = 0.01
    dropout: Dropout = 0.2
