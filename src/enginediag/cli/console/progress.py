"""How far each stage of a run is, as bars on a terminal and as a few lines elsewhere."""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TextIO

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from enginediag.wording import counted
from enginediag.workflow.folders import WORKFLOW_HOME

# Snakemake counts each rule's jobs once, before the checkpoints. Those that they add count as LEARNING.
LEARNING, LAST = "Features and training", "Report"
STAGES = {"recordings": "Recordings", "features": LEARNING, "training": LEARNING, "results": "Results"}
QUIET_S = 20  # between plain lines that end no stage


@dataclass
class Stage:
    title: str
    planned: int = 0
    done: int = 0
    share: float = 0.0
    quarters_told: int = 0


class Stages:
    def __init__(self, jobs_by_rule: Mapping[str, int], stream: TextIO) -> None:
        self._titles = {
            rule: title
            for file, title in STAGES.items()
            for rule in re.findall(
                r"^(?:rule|checkpoint) (\w+)", (WORKFLOW_HOME / f"rules/{file}.smk").read_text(), re.M
            )
        }
        self.stages = {title: Stage(title) for title in (*STAGES.values(), LAST)}
        for rule, count in jobs_by_rule.items():
            self._stage(rule).planned += count
        self._told_at = time.monotonic()
        console = Console(file=stream, markup=False, highlight=False, soft_wrap=True)
        self._bars = Progress(
            TextColumn("{task.description}"),
            BarColumn(),
            TaskProgressColumn(),
            TextColumn("{task.fields[jobs]}"),
            TimeElapsedColumn(),
            console=console,
            disable=not (stream.isatty() and console.is_interactive),
            refresh_per_second=2,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._tasks = {
            title: self._bars.add_task(title, total=1, jobs="", visible=bool(stage.planned))
            for title, stage in self.stages.items()
        }
        self._bars.start()

    def _stage(self, rule: str) -> Stage:
        return self.stages[self._titles.get(rule, LAST)]

    def set_total(self, jobs: int) -> None:
        others = sum(stage.planned for title, stage in self.stages.items() if title != LEARNING)
        self.stages[LEARNING].planned = jobs - others

    def finish(self, rule: str) -> None:
        """A job takes its share of what is left of the bar, which therefore never runs backwards."""
        stage = self._stage(rule)
        if stage.done >= stage.planned:  # one that a checkpoint added
            stage = self.stages[LEARNING]
        stage.share += (1 - stage.share) / max(stage.planned - stage.done, 1)
        stage.done += 1
        self._show(stage)

    def say(self, line: str) -> None:
        self._bars.console.print(line)

    def close(self, succeeded: bool) -> None:
        for stage in self.stages.values():
            if succeeded and stage.done:
                stage.share = 1.0
                self._show(stage)
        if not self._bars.disable:
            self._bars.stop()

    def _show(self, stage: Stage) -> None:
        jobs = counted(stage.done, "job")
        is_done = stage.share > 1 - 1e-9
        share = 1 if is_done else stage.share
        self._bars.update(self._tasks[stage.title], completed=share, jobs=jobs, visible=True)
        earliest = next((own for own in self.stages.values() if own.done < own.planned), None)
        is_due = is_done or (stage is earliest and time.monotonic() - self._told_at > QUIET_S)
        if self._bars.disable and is_due and int(4 * share) > stage.quarters_told:
            stage.quarters_told, self._told_at = int(4 * share), time.monotonic()
            self.say(f"{stage.title}: {'done' if is_done else f'{share:.0%}'} ({jobs})")
