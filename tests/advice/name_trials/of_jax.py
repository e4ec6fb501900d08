"""The trials of JAX's entries, on four CPU devices."""

import os

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.pjit import pjit
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from trying import compared, find, main, only_run

X = np.random.RandomState(0).randn(8, 4).astype("float32")
TREE = {"b": [X, X[0]], "a": (X[1], None)}
DEVICES = np.array(jax.devices())
MESH, ROWS = Mesh(DEVICES, ("rows",)), PartitionSpec("rows")


def placed(array):
    return [array, {shard.device.id: np.ravel(shard.data) for shard in array.addressable_shards}]


@only_run  # it computes nothing. First, since the cache must be set before anything is compiled.
def jax_initialize_cache(use):
    use(path=os.path.abspath("cache"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)
    jax.jit(jnp.cos)(X)
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 1000)
    assert os.listdir("cache")


@compared("0.4.13")
def jax_tree(use):
    leaves, structure = use("flatten")(TREE)
    outer, inner = use("structure")([0, 0]), use("structure")({"a": 0, "b": 0})
    return [
        use("map")(jnp.multiply, TREE, TREE),
        use("leaves")(TREE),
        use("unflatten")(structure, [2 * leaf for leaf in leaves]),
        use("transpose")(outer, inner, [{"a": 1, "b": 2}, {"a": 3, "b": 4}]),
    ]


@only_run  # the package index has no jaxlib that is old enough
def jax_tree_multimap(use):
    np.testing.assert_array_equal(use()(jnp.add, TREE, TREE)["b"][0], X + X)


@compared("0.4.13")
def jax_clip(use):
    return [use(member, "$=", within="jax.numpy.clip(x, {}0.25)", x=X) for member in use.members]


@compared("0.4.13")
def jax_reshape(use):
    return use(old="newshape=", within="jax.numpy.reshape(x, {}(2, -1))", x=X)


@only_run
def jax_sharding_class(use):
    sharding = NamedSharding(use("Mesh")(DEVICES, ("rows",)), use("PartitionSpec")("rows"))
    assert jax.device_put(X, sharding).addressable_shards[0].data.shape == (2, 4)


@compared("0.4.13")
def jax_sharding_constraint(use):
    with MESH:
        return placed(pjit(lambda x: use()(2 * x, ROWS))(X))


@compared("0.4.13")
def jax_axis_resources(use):
    def doubled(spec):
        both = ", ".join(use.source(member, "$=") + "spec" for member in use.members)
        return eval(f"pjit(lambda x: 2 * x, {both})", {"pjit": pjit, "spec": spec})(X)

    with MESH:
        return placed(doubled(ROWS)), placed(doubled(use("in_axis_resources", "None", part=2)))


@compared("0.4.13")
def jax_thread_resources(use):
    with use(old="mesh", part=3, mesh=MESH):
        mesh = use(old="jax.experimental.maps.thread_resources.env.physical_mesh")
    if not use.is_old:
        with MESH:
            assert not use().axis_names
    return dict(mesh.shape), mesh.axis_names


@only_run
def jax_set_mesh(use):
    with use(devices=DEVICES, axis_names=("rows",)):
        assert jax.jit(jnp.sin, out_shardings=ROWS)(X).addressable_shards[0].data.shape == (2, 4)


@compared("0.4.13")
def jax_xmap(use):
    def centred(row):
        mean = jax.lax.pmean(row, "i")
        return row - (mean if use.is_old else jax.lax.pmean(mean, "rows"))

    old = "jax.experimental.maps.xmap(f, ['i', ...], ['i', ...], axis_resources={'i': 'rows'})"
    with MESH if use.is_old else jax.set_mesh(MESH):
        x = jax.device_put(X, NamedSharding(MESH, ROWS))
        alone = use(old=old, f=lambda row: row @ row, mesh=MESH, spec=ROWS)(x)
        source = use.source(old=old).replace("vmap(f)", "vmap(f, axis_name='i')")
        return alone, eval(source, {"jax": jax, "f": centred, "mesh": MESH, "spec": ROWS})(x)


@only_run
def jax_maps(use):
    assert use().Mesh is Mesh


@compared("0.4.13")
def jax_array(use):
    """The old types of key served only as annotations."""
    for member in "random.KeyArray", "random.PRNGKeyArray":
        kind = use(member)
        assert use.is_old or isinstance(jax.random.key(0), kind)
    return [isinstance(one, use("numpy.DeviceArray")) for one in (jnp.ones(2), X, 1.0)]


@compared("0.4.13")
def jax_device_put(use):
    sharded = use("device_put_sharded")([{"x": row, "n": n} for n, row in enumerate(X[:4])], jax.devices())
    copied = use("device_put_replicated")({"x": X}, jax.devices())
    product = jax.pmap(lambda a, b: jax.lax.psum(b["x"] @ a["x"] * a["n"], "i"), "i")(sharded, copied)
    return placed(sharded["x"]), placed(copied["x"]), product


@only_run
def jax_colab_tpu(use):
    assert len(use()) == 4


@only_run
def jax_config(use):
    names = {}
    exec(use.source(), names)
    names["config"].update("jax_debug_nans", False)


@compared("0.4.13")
def jax_get_backend(use):
    if not use.is_old:
        exec(use.source(part=1))
    old = "jax.lib.xla_bridge.get_backend()"
    return use(old=old).device_count(), use(old=old + ".platform", part=2)


@compared("0.4.13")
def jax_moved(use):
    return use("ShapedArray")((2, 3), jnp.float32).shape, jax.grad(use("ad_checkpoint.checkpoint")(jnp.sin))(0.5)


@compared("0.4.13")
def jax_ninf(use):
    return use()


@compared("0.4.13")
def jax_shuffle(use):
    jax.config.update("jax_threefry_partitionable", False)  # the default until JAX 0.5
    return use(old="jax.random.shuffle(key, x)", key=jax.random.PRNGKey(1), x=jnp.asarray(X))


if jax.__version__ == "0.4.13":
    find("jax.experimental.maps")
    find("jax.ad_checkpoint")
main({"jax": jax})
