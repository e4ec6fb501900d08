from keras import ops


def Lookahead(optimizer, sync_period=6, slow_step_size=0.5):
    """A copy of `optimizer` that, every `sync_period` steps, keeps only `slow_step_size` of the way it has come."""

    class WithLookahead(type(optimizer)):
        def build(self, variables):
            if not self.built:
                super().build(variables)
                self.slow = [self.add_variable_from_reference(one, "slow") for one in variables]

        def update_step(self, gradient, variable, learning_rate):
            slow = self.slow[self._get_variable_index(variable)]
            start = ops.where(ops.equal(self.iterations, 0), variable, slow)
            super().update_step(gradient, variable, learning_rate)
            due = ops.equal((self.iterations + 1) % sync_period, 0)
            kept = start + slow_step_size * (variable - start)
            self.assign(slow, ops.where(due, kept, start))
            self.assign(variable, ops.where(due, kept, variable))

    return WithLookahead.from_config(optimizer.get_config())
