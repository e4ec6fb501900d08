"""Keep the end of a `fit` on several replicas from stalling on a busy machine."""

from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops import multi_device_iterator_ops


def untune_replica_iterators() -> None:
    """Each replica's iterator gets an autotuning thread, though its one buffer has a fixed size.

    Under load that thread can miss its call to stop, and whoever frees the iterator waits out the thread's sleep. The
    sleeps lengthen with age, so eight in a row take minutes. TensorFlow 2.1 turned autotuning off here itself.
    """
    create = getattr(multi_device_iterator_ops, "_create_device_dataset", None)
    options = tf.data.Options()
    if create is None or not hasattr(options, "autotune"):
        return
    options.autotune.enabled = False

    def create_untuned(*arguments: Any, **keywords: Any) -> Any:
        return create(*arguments, **keywords).with_options(options)

    multi_device_iterator_ops._create_device_dataset = create_untuned
