"""`google.colab`: signing in, Drive and secrets."""

import os
import sys
import types
from typing import Any, Dict

from ..patching import Provided
from ..session import Session
from .folders import make_folder

SECRET = "0" * 40  # as long as the key that wandb insists on


def install(session: Session) -> None:
    def nothing(*_: Any, **__: Any) -> None:
        return None

    def mount(mountpoint: str, *_: Any, **__: Any) -> None:
        session.stand_in("Google Drive", "It is empty, unless --map serves files there.")
        for name in ("MyDrive", "My Drive"):
            make_folder(os.path.join(mountpoint, name))

    parts: Dict[str, Dict[str, Any]] = {
        "auth": {"authenticate_user": nothing, "authenticate_service_account": nothing},
        "drive": {"mount": mount, "flush_and_unmount": nothing},
        "files": {"download": nothing, "upload": lambda *_, **__: {}},
        "userdata": {"get": lambda key: SECRET},
        "output": {"clear": nothing, "enable_custom_widget_manager": nothing},
    }

    def fill(colab: Any) -> None:
        session.stand_in("google.colab", "Nobody is signed in, so the right to a bucket or a secret is not checked.")
        for name, functions in parts.items():
            module = sys.modules[f"google.colab.{name}"] = types.ModuleType(f"google.colab.{name}")
            vars(module).update(functions)
            setattr(colab, name, module)

    sys.meta_path.insert(0, Provided("google.colab", fill))
    sys.meta_path.append(Provided("google", lambda _: None))  # where no package has made this namespace
