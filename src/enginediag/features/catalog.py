"""The features by name."""

from enginediag.decompose.methods import CEEMD, EEMD, EMD, LMD, VMD
from enginediag.errors import InputError, suggest
from enginediag.features.base import Feature
from enginediag.features.cepstral.features import MappedMfcc, Mfcc
from enginediag.features.orders.features import Orders
from enginediag.features.scalogram.features import DenoisedScalogram, Scalogram
from enginediag.features.spectrum import Spectrum
from enginediag.features.vitals import Vitals

FEATURES: dict[str, Feature] = {
    "mfcc": Mfcc(),
    "vmmfcc": MappedMfcc(VMD),
    "emmfcc": MappedMfcc(EMD),
    "eemmfcc": MappedMfcc(EEMD),
    "lmmfcc": MappedMfcc(LMD),
    "cwt": Scalogram(),
    "vmd-cwt": DenoisedScalogram(VMD),
    "emd-cwt": DenoisedScalogram(EMD),
    "eemd-cwt": DenoisedScalogram(EEMD),
    "ceemd-cwt": DenoisedScalogram(CEEMD),
    "spectrum": Spectrum(),
    "orders": Orders(),
    "vitals": Vitals(),
}
# Features that each get a classifier of their own, whose answers are fused. They share their windows.
COMBINATIONS: dict[str, tuple[str, ...]] = {"combined": ("spectrum", "orders")}
OFFERED = [name for name in (*FEATURES, *COMBINATIONS) if name != "vitals"]  # which are the detector's own


def parts_of(name: str) -> tuple[str, ...]:
    return COMBINATIONS.get(name, (name,))


def check_features(name: str) -> None:
    if name not in OFFERED:
        raise InputError(f"There are no features '{name}'. {suggest(name, OFFERED)}")
