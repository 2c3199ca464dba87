"""The decompositions by name. Each imports its kernels when it first runs."""

from collections.abc import Callable
from dataclasses import dataclass

from enginediag.arrays import Floats
from enginediag.settings.project import Config
from enginediag.signals.windows import Batch


@dataclass(frozen=True)
class Method:
    name: str
    modes: Callable[[Batch, int, Config], Floats]  # (windows, k, samples), from low frequency to high
    needs: tuple[str, ...]  # the settings that it reads
    seconds: float  # for a million samples, roughly; it sizes the workflow's jobs
    has_k: bool = False  # K is chosen from the data; otherwise it is `sifting.modes`


def _vmd(batch: Batch, k: int, config: Config) -> Floats:
    from enginediag.decompose.vmd import vmd

    return vmd(batch.windows, k, **vars(config.vmd)).modes


def _emd(batch: Batch, k: int, config: Config) -> Floats:
    from enginediag.decompose.emd import emd

    return emd(batch.windows, k, sifts=config.sifting.sifts).modes[:, ::-1]


def _lmd(batch: Batch, k: int, config: Config) -> Floats:
    from enginediag.decompose.lmd import lmd

    return lmd(batch.windows, k, sifts=config.sifting.sifts).modes[:, ::-1]


def _ensemble(name: str) -> Method:
    def modes(batch: Batch, k: int, config: Config) -> Floats:
        from enginediag.decompose.emd import ceemd, eemd

        sifting, seeds = config.sifting, batch.ids ^ (config.seed << 31)
        decompose = ceemd if name == "ceemd" else eemd
        found = decompose(
            batch.windows, k, sifts=sifting.sifts, trials=sifting.trials, noise=sifting.noise, seed=seeds
        )
        return found.modes[:, ::-1]

    return Method(name, modes, ("sifting", "seed"), seconds=16)


VMD = Method("vmd", _vmd, ("vmd",), seconds=0.4, has_k=True)
EMD = Method("emd", _emd, ("sifting.sifts", "sifting.modes"), seconds=0.3)
LMD = Method("lmd", _lmd, ("sifting.sifts", "sifting.modes"), seconds=0.5)
EEMD, CEEMD = _ensemble("eemd"), _ensemble("ceemd")
