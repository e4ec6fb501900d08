import keras
from keras import ops


class RectifiedAdam(keras.optimizers.Optimizer):
    """With `total_steps`, the rate rises from zero for `warmup_proportion` of them, then falls to `min_lr`."""

    def __init__(
        self,
        learning_rate=0.001,
        beta_1=0.9,
        beta_2=0.999,
        epsilon=1e-7,
        weight_decay=0.0,
        sma_threshold=5.0,
        total_steps=0,
        warmup_proportion=0.1,
        min_lr=0.0,
        **kwargs,
    ):
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta_1, self.beta_2, self.epsilon, self.decay = beta_1, beta_2, epsilon, weight_decay
        self.sma_threshold, self.total_steps = sma_threshold, total_steps
        self.warmup_proportion, self.min_lr = warmup_proportion, min_lr

    def build(self, variables):
        if not self.built:
            super().build(variables)
            self.means = [self.add_variable_from_reference(one, "mean") for one in variables]
            self.squares = [self.add_variable_from_reference(one, "square") for one in variables]

    def update_step(self, gradient, variable, learning_rate):
        index = self._get_variable_index(variable)
        mean, square, gradient = self.means[index], self.squares[index], ops.convert_to_tensor(gradient)
        step, rate = ops.cast(self.iterations + 1, variable.dtype), ops.cast(learning_rate, variable.dtype)
        if self.total_steps:
            rising = self.total_steps * self.warmup_proportion
            fallen = ops.minimum((step - rising) / max(self.total_steps - rising, 1), 1.0)
            rate = ops.where(step <= rising, rate * step / rising, rate + (self.min_lr - rate) * fallen)
        # In the variable's precision, as in addons: 1 - 0.999 is not the same number in float32 and in Python.
        beta_1, beta_2 = ops.cast(self.beta_1, variable.dtype), ops.cast(self.beta_2, variable.dtype)
        new_mean = beta_1 * mean + (1 - beta_1) * gradient
        new_square = beta_2 * square + (1 - beta_2) * gradient * gradient
        self.assign(mean, new_mean)
        self.assign(square, new_square)
        limit = 2 / (1 - beta_2) - 1
        length = limit - 2 * step * beta_2**step / (1 - beta_2**step)
        rectifier = ops.sqrt((length - 4) / (limit - 4) * (length - 2) / (limit - 2) * limit / length)
        spread = ops.sqrt(new_square / (1 - beta_2**step)) + self.epsilon
        update = new_mean / (1 - beta_1**step) * ops.where(length >= self.sma_threshold, rectifier / spread, 1.0)
        self.assign_sub(variable, rate * (update + self.decay * variable))

    def get_config(self):
        names = "beta_1", "beta_2", "epsilon", "sma_threshold", "total_steps", "warmup_proportion", "min_lr"
        return {**super().get_config(), **{name: getattr(self, name) for name in names}, "weight_decay": self.decay}
