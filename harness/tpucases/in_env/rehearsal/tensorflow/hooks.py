"""Put the virtual TPU under a script that has just imported TensorFlow."""

import dataclasses

import tensorflow as tf

from ...virtual_tpu.tensorflow import unfit
from ..patching import replace
from ..session import Session


def install(session: Session) -> None:
    if unfit():
        tf.distribute.cluster_resolver.TPUClusterResolver.__init__ = lambda *_, **__: session.give_up(unfit())
        return
    from ...virtual_tpu.tensorflow import private_names

    private_names.require()
    from ...virtual_tpu.tensorflow.launch import VirtualTpu
    from .batches import save_batches
    from .devices import name_the_cores, place_on_the_cores
    from .initialisation import watch_initialisation
    from .origins import Origins
    from .pipeline import watch_pipelines
    from .pod import install_pod
    from .reporter import TensorFlowReporter
    from .resolver import watch_resolvers
    from .scope import watch_scope
    from .stand_ins import install_stand_ins
    from .training import watch_training
    from .weights import spare_large_weights

    slice_ = session.request.slice
    if session.request.generated:  # `check` judges a model, which is the same on any number of hosts
        slice_ = dataclasses.replace(slice_, hosts=1)
    tf.debugging.disable_traceback_filtering()  # it would hide the frame that raised
    origins = Origins(session)
    session.with_each_keras(lambda keras: origins.following_layers(keras).start())
    watch_pipelines(session)
    save_batches(session)
    watch_training(session)
    watch_scope(session, origins)
    name_the_cores(slice_)
    place_on_the_cores(session, slice_)
    install_stand_ins(session)
    reporter = session.reporters["tensorflow"] = TensorFlowReporter(session, origins)
    VirtualTpu(slice_, reporter).install()
    spare_large_weights(session)
    if slice_.hosts > 1:
        install_pod(session)
        replace(private_names.context.Context, "ensure_initialized", session.host.before_tensorflow)
    if not session.request.generated:  # `check` makes its own strategy, which is no part of the user's code
        watch_resolvers(session)
        watch_initialisation(session)
