"""Per-recording work in shards, since a job takes longer to start than a short recording takes to do.

A shard is a folder with files named by key. A finished shard is never dealt again: only the keys that no
shard holds go into new ones. So a new recording costs its own work alone.
"""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from enginediag.errors import InputError
from enginediag.workflow.digests import digest
from enginediag.workflow.folders import CACHE, drafting

LISTS = CACHE / "shards"  # each shard's keys, for a cluster job, which starts from its output's name alone
LEAST_SECONDS, MOST_SECONDS = 0.15, 8  # of work in a shard

Work = Mapping[tuple[str, ...], float]  # keys that belong in one shard, and the seconds that they take


def finished_shards(folder: Path, files_a_key: int = 1) -> dict[str, Path]:
    """The shard that holds each finished key."""
    holders: dict[str, Path] = {}
    for shard in sorted(folder.glob("*/")):
        counts = Counter(file.name.split(".")[0] for file in shard.iterdir())
        holders |= {key: shard for key, count in counts.items() if key and count >= files_a_key}
    return holders


def deal(work: Work, cores: int) -> list[list[str]]:
    """A shard for every core where the work is worth a job, and more where it is long."""
    total = sum(work.values())
    count = min(len(work), math.ceil(total / LEAST_SECONDS), max(cores, math.ceil(total / MOST_SECONDS)))
    shards: list[tuple[float, int, list[str]]] = [(0.0, place, []) for place in range(count)]
    for keys in sorted(work, key=work.__getitem__, reverse=True):
        seconds, place, own = shards[0]
        own.extend(keys)
        heapq.heapreplace(shards, (seconds + work[keys], place, own))
    return [keys for _, _, keys in shards]


class Shards:
    def __init__(self, cores: int) -> None:
        self.cores = cores
        self._holders: dict[str, dict[str, Path]] = {}

    def place(self, folder: str, work: Work, files_a_key: int = 1) -> Mapping[str, Path]:
        """The shard of `folder` that holds or will hold each key."""
        if folder not in self._holders:
            self._holders[folder] = finished_shards(Path(folder), files_a_key)
        holders = self._holders[folder]
        left = {new: s for keys, s in work.items() if (new := tuple(k for k in keys if k not in holders))}
        for keys in deal(left, self.cores):
            name = digest(keys)
            while Path(folder, name).exists():  # it has lost files, and would pass for finished
                name = digest(name)
            with drafting(LISTS / f"{name}.txt") as draft:
                draft.write_text("\n".join(keys))
            holders |= dict.fromkeys(keys, Path(folder, name))
        return holders

    @staticmethod
    def keys(shard: str, current: Mapping[str, object] | Sequence[str]) -> list[str]:
        """Those of a shard's keys that the project still has."""
        listed = LISTS / f"{shard}.txt"
        keys = [key for key in listed.read_text().split() if key in current] if listed.is_file() else []
        if not keys:
            raise InputError(
                f"{listed}: the project changed while the workflow ran, or this file was deleted. "
                f"Run it again, and delete {CACHE} if this message stays."
            )
        return keys
