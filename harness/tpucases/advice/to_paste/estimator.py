import tensorflow as tf


def tpu_strategy(tpu="local"):
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu)
    tf.config.experimental_connect_to_cluster(resolver)
    tf.tpu.experimental.initialize_tpu_system(resolver)
    return tf.distribute.TPUStrategy(resolver)


def train(strategy, make_model, dataset, steps, model_dir, epochs=1):
    """`make_model` returns a compiled Keras model. `dataset` has whole batches, each for all the cores together."""
    with strategy.scope():
        model = make_model()
    resume = tf.keras.callbacks.BackupAndRestore(model_dir, delete_checkpoint=False)
    model.fit(dataset.repeat(), steps_per_epoch=steps, epochs=epochs, callbacks=[resume])
    return model
