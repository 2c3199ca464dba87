"""Which job made each result.

A result keeps its name when its job changes. Snakemake would notice that only while its own records last,
and people delete `.snakemake` or copy a project without it. So each result has a receipt with its job's key.
"""

from pathlib import Path

CACHE = "results/cache"
RECEIPTS = Path(CACHE, "receipts")


def receipt_of(output: str) -> Path | None:
    """None for an intermediate, whose name holds its key."""
    path = Path(output)
    return None if path.parent.is_relative_to(CACHE) else RECEIPTS / path.relative_to("results")


def outdating_inputs(output: str, key: str) -> list[str]:
    """Where another job made the result, its receipt, touched so that it counts as a newer input."""
    receipt = receipt_of(output)
    if not receipt or not Path(output).exists() or (receipt.is_file() and receipt.read_text() == key):
        return []
    receipt.parent.mkdir(parents=True, exist_ok=True)
    receipt.touch()
    return [str(receipt)]
