"""The command and the workflow on small, usual and ten times larger simulated inputs, with peak memory."""

import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import soundfile
from projects import COMPARISON, ENGINEDIAG, OUT, Cost, measure, run_project

from enginediag.settings.project import Config
from enginediag.simulate import simulate_take

HOME = OUT / "interfaces"
# Prime lengths, at rates that nothing was tuned to.
SIZES = ((12_000, 12_007), (44_100, 88_211), (44_100, 882_017))
TAKES = [(state, take) for state in ("normal", "misfire_1") for take in (1, 2)]
RATE = 51_200


def show(work: str, size: str, cost: Cost) -> None:
    print(f"| {work} | {size} | {cost.wall_s:.2f} | {cost.cpu_s:.2f} | {cost.peak_mb:.0f} |", flush=True)


def quickest(*command: object) -> Cost:
    return min((measure([*command]) for _ in range(2)), key=lambda cost: cost.wall_s)


def simulate(path: Path, state: str, take: int, rate: int, length: int) -> None:
    samples = simulate_take(state, 800, take, duration_s=length / rate, sample_rate=rate, seed=0)
    soundfile.write(path, samples["microphone"], rate, "FLOAT")


def record(name: str, *take: object) -> str:
    """In a process of its own, because a command's peak memory starts from its parent's."""
    with ProcessPoolExecutor(1) as pool:
        pool.submit(simulate, HOME / name, *take).result()
    return str(HOME / name)


if __name__ == "__main__":
    shutil.rmtree(HOME, ignore_errors=True)
    HOME.mkdir(parents=True)
    print("| Work | Input | Wall, s | Processor, s | Peak, MB |\n|---|---|--:|--:|--:|")
    show("`import enginediag`", "", quickest(sys.executable, "-c", "import enginediag"))
    show("`enginediag --help`", "", quickest(*ENGINEDIAG, "--help"))
    for place, (rate, length) in enumerate(SIZES):
        rows = [f"{record(f'{length}_{s}_{t}.wav', s, t, rate, length)},{s}" for s, t in TAKES]
        (HOME / f"{length}.csv").write_text("\n".join(["path,label", *rows]))
        config, size = {"recordings": str(HOME / f"{length}.csv")}, f"4 x {length / rate:.0f} s at {rate} Hz"
        show("Workflow, to the comparison", size, run_project(HOME / str(place), config, COMPARISON))
        show("Workflow, nothing to do", size, run_project(HOME / str(place), config, COMPARISON))
    models = [f"results/models/{pipeline}" for pipeline in Config().pipelines]
    run_project(HOME / "1", {"recordings": str(HOME / f"{SIZES[1][1]}.csv")}, *models)
    for duration_s in (1, 60, 600):
        file, size = record("new.wav", "normal", 3, RATE, duration_s * RATE), f"{duration_s} s at {RATE} Hz"
        show("`inspect`", size, quickest(*ENGINEDIAG, "inspect", file))
        for pipeline, model in zip(Config().pipelines, models, strict=True):
            show(
                f"`diagnose`, `{pipeline}`",
                size,
                measure([*ENGINEDIAG, "diagnose", HOME / "1" / model, file]),
            )
