"""Snakemake's log records, boiled down to progress and to the causes of a failure."""

import logging
import re
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from snakemake_interface_logger_plugins.common import LogEvent

from enginediag.cli.console.progress import Stages

NOTHING_TO_DO = "Nothing to be done"
MOST_WARNINGS = 5
LAST_LINES = 20  # of a log that states no cause


class Run:
    def __init__(self, project: Path, stream: TextIO) -> None:
        self.project, self._stream = project.absolute(), stream
        self.is_a_run = False  # false while Snakemake may only be printing a listing or a graph
        self.opening: list[str] = []  # what Snakemake printed before the run began
        self.errors: list[str] = []
        self.failed: dict[int, dict[str, Any]] = {}  # by job
        self._rules: dict[int, str] = {}
        self._warnings: set[str] = set()
        self._stages: Stages | None = None

    def hear(self, record: logging.LogRecord, text: str) -> None:
        """`text` is the record as Snakemake would print it."""
        fields = vars(record)
        match fields.get("event"):
            case LogEvent.RUN_INFO if not self._stages:
                jobs = {rule: count for rule, count in fields["stats"].items() if rule != "total"}
                self.is_a_run, self._stages = True, Stages(jobs, self._stream)
            case LogEvent.JOB_INFO:
                self._rules[fields["jobid"]] = fields["rule_name"]
            case LogEvent.JOB_FINISHED if self._stages:
                self.failed.pop(fields["job_id"], None)  # a retry
                self._stages.finish(self._rules.get(fields["job_id"], ""))
            case LogEvent.PROGRESS if self._stages:
                self._stages.set_total(fields["total"])
            case LogEvent.JOB_ERROR:
                self.failed[fields["jobid"]] = fields
            case LogEvent.GROUP_ERROR:
                self.failed |= {job["jobid"]: job for job in fields["job_error_info"]}
            case _ if record.levelno >= logging.ERROR:
                self.errors.append(text)
            case _ if text.startswith(NOTHING_TO_DO):
                self.is_a_run = True
                print(f"{NOTHING_TO_DO}: what was asked for is up to date.", file=self._stream, flush=True)
            case _ if not self.is_a_run:
                self.opening.append(text)
            case _ if record.levelno == logging.WARNING and self._stages:
                if text not in self._warnings and len(self._warnings) < MOST_WARNINGS:
                    self._warnings.add(text)
                    self._stages.say(text)

    def close(self, succeeded: bool) -> None:
        if self._stages:
            self._stages.close(succeeded)

    def causes(self, stray: str) -> list[str]:
        """Why the run failed, each cause once. `stray` is what jobs printed before opening their logs."""
        stated, crashes = [], {}
        for job in self.failed.values():
            log = ""
            for path in job["log"]:
                with suppress(OSError):
                    log += (self.project / path).read_text(errors="replace")
            if message := re.search(r"^Error: .*", log, re.M | re.S):
                stated.append(message[0].strip())
            else:
                ending = (log.strip() or stray.strip() or "\n".join(self.errors[:1])).splitlines()
                logs = "".join(f" Its log is {self.project / path}." for path in job["log"][:1])
                crashes[job["rule_name"]] = "\n".join(
                    [f"Error: a job of the rule {job['rule_name']} failed.{logs}", *ending[-LAST_LINES:]]
                )
        found = [*stated, *list(crashes.values())[:1]] or [stray.strip(), *self.errors]
        return list(filter(None, dict.fromkeys(found)))
