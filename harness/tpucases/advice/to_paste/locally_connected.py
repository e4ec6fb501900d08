import keras


class LocallyConnected2D(keras.layers.Layer):
    """A convolution without padding that has a kernel of its own at each position."""

    def __init__(self, filters, kernel_size, strides=1, padding="valid", activation=None, use_bias=True, **kwargs):
        self.kernel_initializer = kwargs.pop("kernel_initializer", "glorot_uniform")
        super().__init__(**kwargs)
        if padding != "valid":
            raise ValueError('Only padding="valid" is supported. Put a ZeroPadding2D before this layer.')
        self.filters, self.use_bias, self.activation = filters, use_bias, keras.activations.get(activation)
        self.size, self.strides = ((one, one) if isinstance(one, int) else tuple(one) for one in (kernel_size, strides))

    def build(self, shape):
        rows, columns = ((shape[1 + axis] - self.size[axis]) // self.strides[axis] + 1 for axis in (0, 1))
        self.grid = rows, columns, self.size[0] * self.size[1] * shape[3], self.filters
        self.kernel = self.add_weight(shape=(rows * columns, *self.grid[2:]), initializer=self.kernel_initializer)
        if self.use_bias:
            self.bias = self.add_weight(shape=(rows, columns, self.filters), initializer="zeros")

    def call(self, images):
        patches = keras.ops.image.extract_patches(images, self.size, self.strides)
        outputs = keras.ops.einsum("brcp,rcpf->brcf", patches, keras.ops.reshape(self.kernel, self.grid))
        return self.activation(outputs + self.bias if self.use_bias else outputs)
