"""Call names with numbers, in any release: `move_trials.py ASKED ANSWER`. test_moves.py compares the answers.

ASKED gives, by name, the trials to try, or null for all. ANSWER gives the numbers of each trial that yields any.
"""

import contextlib
import functools
import importlib
import json
import re
import sys
import warnings

import numpy as np


def numbers(*shape, start=0):
    """All differ, and lie between 0.1 and 0.9."""
    return (0.5 + 0.4 * np.sin(np.arange(np.prod(shape)) * 1.7 + start)).reshape(shape).astype("float32")


X, Y = numbers(4, 4), numbers(4, 4, start=1)
SQUARE, WHOLE = X @ X.T + np.eye(4, dtype="float32"), np.array([0, 0, 1, 2], "int32")
COMPLEX = numbers(2, 4, 4) + 1j
SETTINGS = [(), (2,), (2, 2), (0.5,), ("relu",), ((2, 1),), ([0.3, 0.6],)]
INPUTS = [numbers(2, 4, 3), numbers(2, 4, 4, 3), numbers(2, 4, 4, 4, 3), X, [X, Y]]
# Each is the settings of a class, or None for a function, and the arguments of the call.
USUAL = [(None, arguments) for arguments in [(SQUARE,), (SQUARE - 1.3,), (X, Y), (COMPLEX,), ([X, Y],)]]
USUAL += [(settings, (one,)) for settings in SETTINGS for one in INPUTS]
# Only for what takes none of those. For the rest these are nonsense, which releases treat differently.
UNUSUAL = [(X, WHOLE), (X, WHOLE, 3), (X, Y, SQUARE), (WHOLE,), (WHOLE, WHOLE + 1), (WHOLE, 3), (X, 1), (X, 1, 0)]
UNUSUAL += [(X > 0.5,), ((2, 3),), (np.negative, [X])]
TRIALS = [*USUAL, *((None, arguments) for arguments in UNUSUAL), ((), (X.round(), Y)), ((0.1, 10), (3,))]


def named(name):
    """None if this release lacks it."""
    parts = name.split(".")
    for at in range(1, len(parts)):
        with contextlib.suppress(ImportError, AttributeError):
            return functools.reduce(getattr, parts[at:], importlib.import_module(".".join(parts[:at])))
    return None


def given(argument):
    if isinstance(argument, list):
        return [given(part) for part in argument]
    return as_tensor(argument) if isinstance(argument, np.ndarray) else argument


def flat(value):
    if isinstance(value, (list, tuple)):
        return [array for part in value for array in flat(part)]
    array = np.asarray(value.numpy() if hasattr(value, "numpy") else value)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"{value!r} holds no numbers")
    return [np.stack([array.real, array.imag]).astype("float64").tolist()]


def tried(thing, settings, arguments):
    if np.iscomplexobj(arguments[0]) and not re.search("fft|real|imag|conj|angle", thing.__name__):
        raise TypeError("TensorFlow 1 aborts on some complex arguments")
    arguments = given(list(arguments))
    if settings is not None:
        thing = thing(*settings)
        if hasattr(thing, "set_weights") and not hasattr(thing, "result"):  # a layer, and no metric
            thing(*arguments)
            thing.set_weights([numbers(*weight.shape) / 4 for weight in thing.get_weights()])
            getattr(thing, "finalize_state", int)()  # Keras 3's Normalization reads its weights only then
    return flat(thing(*arguments))


def answer(thing, indices):
    values = {}
    for index in range(len(TRIALS)) if indices is None else indices:
        if indices is None and index == len(USUAL) and values:
            break
        if isinstance(thing, type) == (TRIALS[int(index)][0] is not None):
            with contextlib.suppress(Exception):  # most trials do not suit most names
                values[index] = tried(thing, *TRIALS[int(index)])
    return values


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    with open(sys.argv[1]) as file:
        asked = json.load(file)
    if next(iter(asked)).startswith("jax."):
        from jax.numpy import asarray as as_tensor
    else:
        import tensorflow as tf

        tf.compat.v1.enable_eager_execution()
        as_tensor = tf.constant
    once = functools.lru_cache(None)(answer)  # many names are one object
    answers = {name: once(named(name), indices and tuple(indices)) for name, indices in asked.items()}
    with open(sys.argv[2], "w") as file:
        json.dump(answers, file)
