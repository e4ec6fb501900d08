"""TypeError: Failed to convert object of type ... to Tensor, for a model or optimizer passed to strategy.run

Cause: a TPU turns everything in `args` into an input tensor of the compiled program. Other strategies pass Python
objects through as they are.

Fix: pass only tensors in `args`. Let the step reach the model, the optimizer and any setting through a closure,
`self` or `functools.partial`.
"""

import tensorflow as tf

NEEDS = ["tensorflow>=2.2"]  # `run` has another name before it
RAISES = ["TypeError", "ValueError"]
MATCH = r"(Failed to convert|Attempt to convert|Expected any non-tensor type).*Scale"


class Scale(tf.Module):
    def __call__(self, x):
        return 2 * x


def first_result(strategy, step, *arguments):
    @tf.function
    def on_all_cores():
        return strategy.run(step, args=arguments)

    return float(strategy.experimental_local_results(on_all_cores())[0])


def broken(rig):
    strategy, model = rig.strategy(), Scale()
    assert first_result(strategy, lambda model, x: model(x), model, tf.constant(21.0)) == 42


def fixed(rig):
    strategy, model = rig.strategy(), Scale()
    assert first_result(strategy, lambda x: model(x), tf.constant(21.0)) == 42


SOURCES = ["https://github.com/huggingface/transformers/issues/4994"]
STAGES = ["trace"]
WORDINGS = [
    r"(?#common)Failed to convert (object of type|elements of) <(class ')?[\w.]{0,100}(keras|[Oo]ptimiz|[Mm]odel|Adam"
    r"|Loss|Metric|function)",
    r"(?#common)Attempt to convert a value \(<[\w.]{0,100}(keras|[Oo]ptimiz|[Mm]odel|function)",
    r"tpu\.py.{0,400}(Failed to convert (object|elements) of|Attempt to convert a value)",
    r"TPUStrategy\.run\(\) cannot handle (both )?Variables",
    r"TPU function return values must all either be Operations or convertible to Tensors",
    r"Failed to convert elements of <[\w.]{1,200} object at 0x\w{0,16}> to Tensor",
    r"Mixing Variables and positional-only parameters not supported",
    r"Too many positional arguments passed to call to TPUStrategy\.run",
    r"tpu\.rewrite does not support Operation as return value",
]
