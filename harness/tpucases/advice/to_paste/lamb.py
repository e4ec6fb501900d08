import re

import keras
from keras import ops


class LAMB(keras.optimizers.Optimizer):
    """The two `exclude` arguments are lists of patterns, which are searched for in each variable's path."""

    def __init__(
        self,
        learning_rate=0.001,
        beta_1=0.9,
        beta_2=0.999,
        epsilon=1e-6,
        weight_decay=0.0,
        exclude_from_weight_decay=None,
        exclude_from_layer_adaptation=None,
        **kwargs,
    ):
        super().__init__(learning_rate=learning_rate, **kwargs)
        self.beta_1, self.beta_2, self.epsilon, self.decay = beta_1, beta_2, epsilon, weight_decay
        self.undecayed = list(exclude_from_weight_decay or [])
        self.unadapted = list(exclude_from_layer_adaptation or self.undecayed)

    def build(self, variables):
        if not self.built:
            super().build(variables)
            self.means = [self.add_variable_from_reference(one, "mean") for one in variables]
            self.squares = [self.add_variable_from_reference(one, "square") for one in variables]
            self.paths = [getattr(one, "path", one.name) for one in variables]

    def update_step(self, gradient, variable, learning_rate):
        index = self._get_variable_index(variable)
        mean, square, path = self.means[index], self.squares[index], self.paths[index]
        gradient, step = ops.convert_to_tensor(gradient), ops.cast(self.iterations + 1, variable.dtype)
        new_mean = self.beta_1 * mean + (1 - self.beta_1) * gradient
        new_square = self.beta_2 * square + (1 - self.beta_2) * gradient * gradient
        self.assign(mean, new_mean)
        self.assign(square, new_square)
        update = new_mean / (1 - self.beta_1**step) / (ops.sqrt(new_square / (1 - self.beta_2**step)) + self.epsilon)
        if not any(re.search(pattern, path) for pattern in self.undecayed):
            update += self.decay * variable
        if not any(re.search(pattern, path) for pattern in self.unadapted):
            size, stride = (ops.sqrt(ops.sum(ops.square(one))) for one in (variable, update))
            update *= ops.where((size > 0) & (stride > 0), size / stride, 1.0)
        self.assign_sub(variable, ops.cast(learning_rate, variable.dtype) * update)

    def get_config(self):
        own = {"beta_1": self.beta_1, "beta_2": self.beta_2, "epsilon": self.epsilon, "weight_decay": self.decay}
        own.update(exclude_from_weight_decay=list(self.undecayed), exclude_from_layer_adaptation=list(self.unadapted))
        return {**super().get_config(), **own}
