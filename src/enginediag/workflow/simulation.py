"""The manifest of a project whose recordings are simulated."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from enginediag.io.manifest import Entry
from enginediag.settings.project import Config
from enginediag.workflow.digests import digest
from enginediag.workflow.folders import CACHE


@dataclass(frozen=True)
class SimulatedTake:
    entry: Entry
    arguments: dict[str, Any]  # of `write_export`


def simulated_takes(config: Config, code: str) -> dict[str, SimulatedTake]:
    """By the name of the file that the rule `simulate` writes."""
    simulation, takes = config.simulation, {}
    shared = ("duration_s", "sample_rate", "ramp", "pulses_per_rev", "missing_teeth")
    engines, repeats = range(1, simulation.engines + 1), range(1, simulation.takes + 1)
    for state, speed, engine, take in product(simulation.states, simulation.speeds_rpm, engines, repeats):
        arguments = {"state": state, "speed_rpm": speed, "take": take, "engine": engine, "seed": config.seed}
        arguments |= {name: getattr(simulation, name) for name in shared}
        name, columns = f"simulated_{state}_{speed}rpm_{take}", {"label": state, "condition": f"{speed}rpm"}
        if simulation.engines > 1:
            name, columns = f"{name}_engine{engine}", columns | {"engine": str(engine)}
        file = f"{name}-{digest(code, arguments)}"
        path = Path.cwd() / CACHE / "simulate" / f"{file}.txt"
        takes[file] = SimulatedTake(
            Entry(name, path, state, simulation.channel, columns=columns, rpm=speed), arguments
        )
    return dict(sorted(takes.items(), key=lambda item: item[1].entry.name))
