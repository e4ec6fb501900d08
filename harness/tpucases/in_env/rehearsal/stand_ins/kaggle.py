"""`kaggle_datasets` and `kaggle_secrets`."""

import os
import sys
from typing import Any, Optional

from ..patching import Provided
from ..session import Session
from .colab import SECRET
from .files import is_bucket

_INPUT = "/kaggle/input"


def install(session: Session) -> None:
    class KaggleDatasets:
        def get_gcs_path(self, dataset_dir: Optional[str] = None) -> str:
            return _path_of(session, dataset_dir)

    class UserSecretsClient:
        def _secret(self, *_: Any, **__: Any) -> str:
            return SECRET

        get_secret = get_gcloud_credential = set_gcloud_credentials = set_tensorflow_credential = _secret

    def provide(name: str, client: type, unchecked: str) -> None:
        def fill(module: Any) -> None:
            session.stand_in(name, unchecked)
            setattr(module, client.__name__, client)

        sys.meta_path.insert(0, Provided(name, fill))

    provide("kaggle_datasets", KaggleDatasets, "Whether the datasets are attached to the notebook is not checked.")
    provide("kaggle_secrets", UserSecretsClient, "Whether a secret exists, and what it allows, is not checked.")


def _path_of(session: Session, name: Optional[str]) -> str:
    """Today's Kaggle gives the dataset's folder. It once gave a bucket, so a lone one that `--map` serves will do."""
    attached = os.listdir(_INPUT) if os.path.isdir(_INPUT) else []
    name = name or (attached[0] if len(attached) == 1 else "dataset")
    mapped = list(filter(is_bucket, session.request.maps))
    return mapped[0] if name not in attached and len(mapped) == 1 else f"{_INPUT}/{name}"
