"""Number types whose bounds the config loader enforces."""

from typing import Annotated

from annotated_types import Ge, Gt, Le, Lt

MAX_MODES = 64

Count = Annotated[int, Ge(1)]
ModeCount = Annotated[int, Ge(1), Le(MAX_MODES)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Share = Annotated[float, Gt(0), Lt(1)]
Dropout = Annotated[float, Ge(0), Lt(1)]
WindowSeconds = Annotated[float, Ge(0.01), Le(60)]
