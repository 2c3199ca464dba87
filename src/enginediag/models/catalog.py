"""The classifiers by name. A new one is a new file and a line here."""

from dataclasses import dataclass

from enginediag.errors import InputError, suggest
from enginediag.features.catalog import FEATURES


@dataclass(frozen=True)
class ClassifierKind:
    code: str
    takes: str  # the kind of feature
    section: str | None = None  # of the config
    base: str | None = None  # the classifier whose embedding it learns from
    layered: bool = False  # it offers `activations`


CNN = "cnn-softmax"
CLASSIFIERS = {
    "lstm": ClassifierKind("models.sequence.classifiers:Lstm", "cepstra", "lstm", layered=True),
    "rnn": ClassifierKind("models.sequence.classifiers:Rnn", "cepstra", "rnn", layered=True),
    "cnn1d": ClassifierKind("models.sequence.classifiers:Cnn1d", "cepstra", "cnn1d", layered=True),
    "svm": ClassifierKind("models.heads.svm:Svm", "cepstra", "svm"),
    CNN: ClassifierKind("models.cnn.classifier:Cnn", "scalogram", "cnn", layered=True),
    "cnn-svm": ClassifierKind("models.heads.svm:Svm", "scalogram", "svm", CNN),
    "cnn-rf": ClassifierKind("models.heads.forest:Forest", "scalogram", "forest", CNN),
    "cnn-elm": ClassifierKind("models.heads.elm:Elm", "scalogram", "elm", CNN),
    "cnn-lstm": ClassifierKind("models.sequence.classifiers:LstmHead", "scalogram", "lstm_head", CNN),
    "cnn-dbn": ClassifierKind("models.heads.dbn:Dbn", "scalogram", "dbn", CNN),
    "linear": ClassifierKind("models.heads.linear:Linear", "spectrum"),
}
# What a project with one state trains in place of its pipelines.
DETECTOR_ONLY = "spectrum/novelty"


def check_pipeline(pipeline: str) -> None:
    feature, slash, classifier = pipeline.partition("/")
    if not slash:
        raise InputError(f"'{pipeline}' must be written FEATURES/CLASSIFIER, such as vmmfcc/lstm.")
    if feature not in FEATURES:
        raise InputError(f"'{pipeline}' names no known features. {suggest(feature, FEATURES)}")
    fitting = [name for name, kind in CLASSIFIERS.items() if kind.takes == FEATURES[feature].kind]
    if classifier not in fitting:
        raise InputError(f"'{pipeline}' names no classifier of {feature}. {suggest(classifier, fitting)}")
