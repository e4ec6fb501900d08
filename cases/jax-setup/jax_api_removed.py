"""module 'jax' has no attribute 'tree_map', and other names that JAX has removed

Cause: JAX removes a name some months after it deprecates it, and TPU images carry a recent JAX. Older notebooks and
libraries then fail, often at import.

Fix: upgrade the library in the traceback, or use the new name: `jax.tree.map` for `jax.tree_map` and `tree_multimap`,
`jax.Array` for `KeyArray` and `DeviceArray`, `jax.extend.linear_util` for `jax.linear_util`, `NamedSharding` for
`PositionalSharding`, and `jax.shard_map` for `xmap`.

Tell apart: a name may also be missing because it is newer than the installed JAX: see jax_version_skew.
"""

import jax

FRAMEWORK = "jax"
RAISES = ["AttributeError"]
MATCH = r"tree_map"

WEIGHTS = {"kernel": 2.0}


def broken(rig):
    halved = jax.tree_map(lambda weight: weight / 2, WEIGHTS)
    rig.compare(halved["kernel"], 1)


def fixed(rig):
    halved = jax.tree.map(lambda weight: weight / 2, WEIGHTS)
    rig.compare(halved["kernel"], 1)


SIGNS = ["jax-name"]
SOURCES = [
    "https://github.com/jax-ml/jax/issues/23392",
    "https://github.com/google/trajax/issues/9",
    "https://github.com/nissymori/mahjax/pull/64",
]
STAGES = ["install"]
WORDINGS = [
    r"jax\.[\w.]+ (was|were|has been) (deprecated in JAX v[\d.]+ and )?removed in JAX",
    r"module 'jax' has no attribute '(tree_\w+|linear_util|xla|xla_computation|ShapedArray|abstract_arrays|util)'",
    r"module 'jax\.[\w.]+' has no attribute '(KeyArray|\w*DeviceArray|\w+Sharding|index_\w+|define_\w+_state)'",
    r"(?#fallback)module 'jax(\.[\w.]+)?' has no attribute",
    r"(?#fallback)cannot import name '\w+' from 'jax(\.[\w.]+)?'",
    r"No module named 'jax\.(config|linear_util|experimental\.\w+|interpreters\.\w+)'",
    r"'(jaxlib[\w.]{0,40}\.)?ArrayImpl' object has no attribute '(device_buffers?|split|tile|broadcast)'",
    r"'Config' object has no attribute 'define_\w{1,12}_state'",
    r"Unrecognized config option: jax_\w",
    r"AttributeError: [\w.]{1,80} (was|is) deprecated in JAX v[\d.]{3,8} and (was )?removed in JAX",
    r"arr\.device_buffers? has been deprecated\. Use ",
]
