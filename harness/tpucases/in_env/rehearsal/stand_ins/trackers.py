"""Experiment trackers, each in its own offline mode. A rehearsal's few steps belong in nobody's dashboard."""

import functools
import os
import tempfile
from typing import Any

from ..patching import replace
from ..session import Session

_OFFLINE = {
    "wandb": {"WANDB_MODE": "offline", "WANDB_ERROR_REPORTING": "false"},
    "neptune": {"NEPTUNE_MODE": "offline"},
    "comet_ml": {"COMET_START_ONLINE": "0"},
    "clearml": {"CLEARML_OFFLINE_MODE": "1"},
    "mlflow": {"MLFLOW_ALLOW_FILE_STORE": "true", "MLFLOW_DISABLE_TELEMETRY": "true"},
}


def keep_trackers_offline(session: Session) -> None:
    for name, variables in _OFFLINE.items():
        os.environ.update(variables)
        session.after_import(name, functools.partial(_keep_offline, session, name))


def _keep_offline(session: Session, name: str, tracker: Any) -> None:
    """An argument would override the variables."""
    session.stand_in(f"{name}'s offline mode", "The login, and whatever is read from the server, is not checked.")

    def offline(real: Any, *arguments: Any, **options: Any) -> Any:
        return real(*arguments, **{**options, "mode": "disabled" if options.get("mode") == "disabled" else "offline"})

    if name == "wandb":
        replace(tracker, "init", offline)
        replace(tracker, "login", lambda *_, **__: True)
    elif name == "neptune" and hasattr(tracker, "init_run"):
        replace(tracker, "init_run", offline)
    elif name == "mlflow":
        tracker.set_tracking_uri(f"file://{tempfile.mkdtemp()}")
        replace(tracker, "set_tracking_uri", lambda *_, **__: None)
    elif name == "comet_ml":
        tracker.Experiment = lambda api_key=None, *rest, **options: tracker.OfflineExperiment(*rest, **options)
