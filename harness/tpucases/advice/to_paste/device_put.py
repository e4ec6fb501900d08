import jax
import numpy as np


def device_put_sharded(shards, devices):
    """Stack one tree for each device along a new first axis, with each tree on its device."""
    mesh = jax.sharding.Mesh(np.array(devices), ("devices",))
    sharding = jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec("devices"))

    def stacked(*leaves):
        parts = [jax.device_put(leaf, devices[index])[None] for index, leaf in enumerate(leaves)]
        return jax.make_array_from_single_device_arrays((len(parts), *parts[0].shape[1:]), sharding, parts)

    return jax.tree.map(stacked, *shards)


def device_put_replicated(tree, devices):
    return device_put_sharded([tree] * len(devices), devices)
