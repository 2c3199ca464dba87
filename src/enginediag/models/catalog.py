"""The classifiers by name."""

from dataclasses import dataclass

from enginediag.errors import InputError, suggest
from enginediag.features.base import Shape
from enginediag.features.catalog import FEATURES, check_features, parts_of
from enginediag.models.base import Classifier
from enginediag.models.cnn.classifier import Cnn
from enginediag.models.heads.dbn import Dbn
from enginediag.models.heads.elm import Elm
from enginediag.models.heads.forest import Forest
from enginediag.models.heads.linear import Linear
from enginediag.models.heads.sturdy import Sturdy
from enginediag.models.heads.svm import Svm
from enginediag.models.sequence.classifiers import Cnn1d, Lstm, LstmHead, Rnn


@dataclass(frozen=True)
class ClassifierKind:
    code: type[Classifier]
    takes: tuple[Shape, ...]
    section: str | None = None  # of the config
    base: str | None = None  # the classifier whose embedding it learns from


CNN = "cnn-softmax"
STURDY = "sturdy"  # no pipeline names it
CLASSIFIERS = {
    "lstm": ClassifierKind(Lstm, ("sequence",), "lstm"),
    "rnn": ClassifierKind(Rnn, ("sequence",), "rnn"),
    "cnn1d": ClassifierKind(Cnn1d, ("sequence",), "cnn1d"),
    "linear": ClassifierKind(Linear, ("flat", "sequence")),
    STURDY: ClassifierKind(Sturdy, ()),
    "elm": ClassifierKind(Elm, ("flat", "sequence"), "elm"),
    "dbn": ClassifierKind(Dbn, ("flat", "sequence"), "dbn"),
    "svm": ClassifierKind(Svm, ("flat", "sequence", "picture"), "svm"),
    "rf": ClassifierKind(Forest, ("flat", "sequence", "picture"), "forest"),
    CNN: ClassifierKind(Cnn, ("picture",), "cnn"),
    "cnn-svm": ClassifierKind(Svm, ("picture",), "svm", CNN),
    "cnn-rf": ClassifierKind(Forest, ("picture",), "forest", CNN),
    "cnn-elm": ClassifierKind(Elm, ("picture",), "elm", CNN),
    "cnn-lstm": ClassifierKind(LstmHead, ("picture",), "lstm_head", CNN),
    "cnn-dbn": ClassifierKind(Dbn, ("picture",), "dbn", CNN),
}
# What a project with one state trains in place of its pipelines.
DETECTOR_ONLY = "spectrum/novelty"


def member_classifier(pipeline: str) -> str:
    """The linear models of `combined` learn from disturbed copies too."""
    return STURDY if pipeline == "combined/linear" else pipeline.split("/")[1]


def check_pipeline(pipeline: str) -> None:
    features, slash, classifier = pipeline.partition("/")
    if not slash:
        raise InputError(f"'{pipeline}' must be written FEATURES/CLASSIFIER, such as vmmfcc/lstm.")
    check_features(features)
    shapes = {FEATURES[part].shape for part in parts_of(features)}
    fitting = [name for name, kind in CLASSIFIERS.items() if shapes.issubset(kind.takes)]
    if classifier not in fitting:
        raise InputError(f"'{pipeline}' names no classifier of {features}. {suggest(classifier, fitting)}")
