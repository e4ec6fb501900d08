import keras


class LinearModel(keras.Model):
    """For a tensor, a list of tensors or a dict of them."""

    def __init__(self, units=1, activation=None, kernel_initializer="zeros", name=None, **options):
        super().__init__(name=name)
        self.dense = keras.layers.Dense(units, activation, kernel_initializer=kernel_initializer, **options)

    def call(self, inputs):
        return self.dense(keras.ops.concatenate(keras.tree.flatten(inputs), axis=-1))


class WideDeepModel(keras.Model):
    """For one input that both parts take, or a pair with one for each."""

    def __init__(self, linear_model, dnn_model, activation=None, **options):
        super().__init__(**options)
        self.linear_model, self.dnn_model = linear_model, dnn_model
        self.activation = keras.activations.get(activation)

    def call(self, inputs, training=None):
        wide, deep = inputs if isinstance(inputs, (list, tuple)) and len(inputs) == 2 else (inputs, inputs)
        return self.activation(self.linear_model(wide) + self.dnn_model(deep, training=training))
