"""The stand-ins that need no framework's internals."""

from ..session import Session
from . import (
    colab,
    folders,
    kaggle,
    keras_datasets,
    keras_weights,
    listing,
    pretrained,
    texts,
    tfds,
    tiktoken,
    trackers,
    variables,
)

_ALWAYS = (colab, folders, kaggle, variables, trackers, listing)
_WHEN_ASKED = (keras_datasets, keras_weights, pretrained, texts, tfds, tiktoken)


def install_stand_ins(session: Session) -> None:
    for stand_in in _ALWAYS + (_WHEN_ASKED if session.request.stand_in else ()):
        stand_in.install(session)
