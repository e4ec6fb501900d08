"""`keras.datasets`: random arrays with the real ones' shapes, types and splits."""

import functools
from typing import Any, Dict

from ..patching import bound, replace_in_keras
from ..session import Session

# The rows for training and for testing, one image's shape, one label's shape and type, and the number of classes.
_IMAGES = {
    "mnist": (60_000, 10_000, (28, 28), (), "uint8", 10),
    "fashion_mnist": (60_000, 10_000, (28, 28), (), "uint8", 10),
    "cifar10": (50_000, 10_000, (32, 32, 3), (1,), "uint8", 10),
    "cifar100": (50_000, 10_000, (32, 32, 3), (1,), "int64", 100),
}
_TEXTS = {"imdb": (50_000, 2, 88_584), "reuters": (11_228, 46, 30_979)}  # rows, classes, words
_TABLES = {"boston_housing": (506, 13, "float64"), "california_housing": (20_640, 8, "float32")}


def install(session: Session) -> None:
    def load(name: str, real: Any, *arguments: Any, **options: Any) -> Any:
        given = bound(real, arguments, options).arguments
        try:
            return real(*arguments, **options)
        except Exception as error:
            if "URL fetch failure" not in str(error):
                raise
        guessed = ["shape", *(["count"] if given.get("maxlen") else [])] if name in _TEXTS else []
        lengths = "the lengths of the texts and " if name in _TEXTS else ""
        unchecked = f"The shapes, types and splits are the real ones, but {lengths}the values are random."
        session.stand_in(f"arrays for keras.datasets.{name}", unchecked, "values", *guessed)
        if real.__name__ == "get_word_index":
            return {f"word{number}": number for number in range(1, _TEXTS[name][2] + 1)}
        return _arrays(name, given)

    def hook(keras: Any) -> None:
        for name in (*_IMAGES, *_TEXTS, *_TABLES):
            module = getattr(keras.datasets, name, None)
            for function in ("load_data", "get_word_index"):
                if hasattr(module, function):
                    replace_in_keras(keras, getattr(module, function), functools.partial(load, name))

    session.with_each_keras(hook)


def _arrays(name: str, given: Dict[str, Any]) -> Any:
    import numpy as np

    random = np.random.default_rng(0)
    if name in _IMAGES:
        train, test, image, label, kind, classes = _IMAGES[name]
        x = random.integers(256, size=(train + test, *image), dtype="uint8")
        y = random.integers(20 if given.get("label_mode") == "coarse" else classes, size=(len(x), *label)).astype(kind)
    elif name in _TEXTS:
        rows, classes, words = _TEXTS[name]
        lengths = random.integers(2, min(given["maxlen"] or 256, 256), size=rows)
        x = np.array([random.integers(given["num_words"] or words, size=n).tolist() for n in lengths], dtype=object)
        y, train = random.integers(classes, size=rows), int(rows * (1 - given.get("test_split", 0.5)))
    else:
        rows, columns, kind = _TABLES[name]
        rows = 600 if given.get("version") == "small" else rows
        x, y = random.uniform(size=(rows, columns)).astype(kind), random.uniform(size=rows).astype(kind)
        train = int(rows * (1 - given["test_split"]))
    return (x[:train], y[:train]), (x[train:], y[train:])
