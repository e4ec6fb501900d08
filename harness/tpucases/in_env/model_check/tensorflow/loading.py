"""Load a model from a .keras file, an .h5 file, a SavedModel or a factory function."""

import importlib
import importlib.util
import inspect
import json
import os
import re
import zipfile
from typing import Any, Callable, Dict, Iterator, List, Optional

import tensorflow as tf

from ...process.channel import RefusalError
from ..examples import described
from ..messages import Model
from ..script import CannotCheckError, function_of, require_tensorflow_backend
from . import embedded

_USE_A_FACTORY = "write a function that imports what it needs and returns the model, and check file.py:function"
_MISSING_OBJECT = re.compile(r"(Could not locate|Could not deserialize|Unknown) [\w ]+:? ?['\"]?[\w>.]+['\"]?")


def keras_of(model: Any) -> Any:
    """The Keras that a model belongs to. A SavedModel's signature belongs to none, and takes TensorFlow's."""
    packages = {kind.__module__.split(".")[0] for kind in type(model).__mro__}
    return importlib.import_module("tf_keras") if "tf_keras" in packages else tf.keras


def is_keras(model: Any) -> bool:
    return isinstance(model, keras_of(model).Model)


def layers_of(model: Any) -> List[Any]:
    return list(model._flatten_layers(include_self=False)) if is_keras(model) else []


def is_keras3(keras: Any) -> bool:
    return hasattr(keras, "ops")


def versions(keras: Any) -> Dict[str, str]:
    package = __import__(keras.Model.__module__.split(".")[0])
    return {"tensorflow": tf.__version__, "keras": getattr(keras, "__version__", None) or package.__version__}


def load(asked: Model, strategy: Callable[[], Any]) -> Any:
    """A Keras model, made in the strategy's scope or, of a SavedModel that Keras did not write, the loaded object.

    A dataset that a factory returns beside its model is described in `asked`.
    """
    source, trust = asked.path, asked.trust
    if asked.function:
        return _from_factory(asked, strategy)
    try:
        if os.path.isdir(source):
            return _from_saved_model(source, trust, strategy)
        with strategy().scope():
            return (_from_zip if zipfile.is_zipfile(source) else _from_h5)(source, trust)
    except RefusalError:
        raise
    except Exception as error:
        text = " ".join(str(error).split())
        if "safe_mode" in text and not trust:
            raise _holds_code(source, "a Python lambda") from error
        missing = list(_MISSING_OBJECT.finditer(text))
        if missing:
            raise RefusalError(
                f"{source} needs a custom object that is not in the file ({missing[-1].group()}). To supply it, "
                f"{_USE_A_FACTORY}."
            ) from error
        raise RefusalError(
            f"Cannot load {source}: {type(error).__name__}: {text[-400:]}\nThe file may be corrupt or cut short, or "
            f"come from another Keras than that of TensorFlow {tf.__version__}: --python and --tf choose another."
        ) from error


def _from_factory(asked: Model, strategy: Callable[[], Any]) -> Any:
    path, name = asked.path, asked.function
    try:
        factory = function_of(asked)
        require_tensorflow_backend()
        try:
            with strategy().scope():
                made = factory()
        except RuntimeError as error:
            if "Mixing different" not in str(error):
                raise
            made = factory()  # it has a strategy of its own
    except (RefusalError, CannotCheckError):
        raise
    except (Exception, SystemExit) as error:
        require_tensorflow_backend()
        raise RefusalError(f"{path}:{name} failed: {type(error).__name__}: {error}") from error
    require_tensorflow_backend()
    model, data = made if isinstance(made, tuple) and len(made) == 2 else (made, None)
    if not is_keras(model) or is_keras(data):
        raise RefusalError(
            f"{path}:{name} returned {type(made).__name__}. It must return a Keras model, or (model, dataset)."
        )
    if data is not None and asked.data is None:
        asked.data = described(data)
    return model


def _from_zip(path: str, trust: bool) -> Any:
    with zipfile.ZipFile(path) as archive:
        keras = _keras_for(path, json.loads(archive.read("metadata.json"))["keras_version"])
        config = json.loads(archive.read("config.json"))
    if "safe_mode" in inspect.signature(keras.models.load_model).parameters:
        return keras.models.load_model(path, safe_mode=not trust)
    _refuse_code(path, embedded.in_config(config), trust)
    return keras.models.load_model(path)


def _from_h5(path: str, trust: bool) -> Any:
    import h5py

    with h5py.File(path, "r") as file:
        facts = {name: value.decode() if isinstance(value, bytes) else value for name, value in file.attrs.items()}
    if "model_config" not in facts:
        raise RefusalError(f"{path} holds weights only, and no model. Save it with model.save(), or {_USE_A_FACTORY}.")
    configs = [json.loads(facts[name]) for name in ("model_config", "training_config") if name in facts]
    _refuse_code(path, embedded.in_config(configs), trust)
    keras = _keras_for(path, facts.get("keras_version", "2"))
    if not is_keras3(keras):
        return keras.models.load_model(path)
    # Keras 3 cannot read back some short names that it writes in this format, such as "mse".
    short_names = {name: keras.losses.get(name) for name in ("mse", "mae", "mape", "msle", "kld")}
    model = keras.models.load_model(path, custom_objects=short_names, safe_mode=not trust)
    if getattr(model, "optimizer", None) is not None:  # as loaded, it is tied to variables that are not the model's
        model.optimizer = type(model.optimizer).from_config(model.optimizer.get_config())
    return model


def _from_saved_model(folder: str, trust: bool, strategy: Callable[[], Any]) -> Any:
    keras2 = _keras2() if os.path.exists(os.path.join(folder, "keras_metadata.pb")) else None
    _refuse_code(folder, embedded.in_saved_model(folder, keras2), trust)
    if keras2 is not None:
        with strategy().scope():
            return keras2.models.load_model(folder)
    loaded = tf.saved_model.load(folder)
    if not loaded.signatures:
        raise RefusalError(f"{folder} has no signature to compile. Save it with signatures=..., or {_USE_A_FACTORY}.")
    return loaded


def _keras2() -> Optional[Any]:
    if not is_keras3(tf.keras):
        return tf.keras
    return importlib.import_module("tf_keras") if importlib.util.find_spec("tf_keras") else None


def _keras_for(path: str, written_by: str) -> Any:
    if written_by.startswith("2"):
        return _keras2() or tf.keras
    if not is_keras3(tf.keras):
        raise RefusalError(
            f"{path} was written by Keras {written_by}, and TensorFlow {tf.__version__} has Keras 2 here. "
            "Choose one with Keras 3, such as --tf 2.22.0, and unset TF_USE_LEGACY_KERAS."
        )
    return tf.keras


def _refuse_code(path: str, code: Iterator[str], trust: bool) -> None:
    found = None if trust else next(code, None)
    if found:
        raise _holds_code(path, found)


def _holds_code(path: str, what: str) -> RefusalError:
    return RefusalError(
        f"{path} holds code ({what}), and loading it could run that code as you. "
        "If you trust whoever made the file, add --trust."
    )
