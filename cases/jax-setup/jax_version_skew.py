"""jaxlib is version 0.5.1, but this version of jax requires a newer one

Cause: jax, jaxlib and libtpu are released together. A TPU image comes with one set, and installing a library that wants
another jax changes only that package. Flax, Optax and Orbax also need a JAX of their own time.

Fix: install the set in one command, `pip install -U "jax[tpu]"` or `"jax[tpu]==VERSION"`, together with the libraries,
and restart the notebook. `tpucases doctor --framework jax` shows what is out of step.
"""

FRAMEWORK = "jax"
RAISES = ["ChildProcessError"]
MATCH = r"jaxlib is version 0\.5\.1, but this version of jax requires"

SUM = "import jax; assert jax.numpy.add(1, 2) == 3"


def broken(rig):
    rig.python(SUM, env={"PYTHONPATH": rig.older_jaxlib})


def fixed(rig):
    rig.python(SUM)


SOURCES = [
    "https://github.com/google-deepmind/weathernext/issues/48",
    "https://github.com/jax-ml/jax/issues/17638",
    "https://github.com/sanchit-gandhi/whisper-jax/issues/34",
    "https://github.com/jax-ml/jax/issues/20159",
    "https://github.com/jax-ml/jax/issues/17693",
]
STAGES = ["install"]
WORDINGS = [
    r"jaxlib is version \S+ but this version of jax requires",
    r"jaxlib version \S+ is newer than and incompatible with jax version",
    r"jax requires jaxlib to be installed",
    r"This version of jax requires jaxlib version",
    # On any machine JAX logs these attributes as missing, for each backend that it tries and does not have.
    r"module 'jaxlib[\w.]*' has no attribute(?! '(GpuAllocatorConfig|get_tpu_client))",
    r"No module named 'jaxlib\.\w",
    r"cannot import name '\w+' from '(jaxlib|jax\._src)",
    r"module 'jax\._src[\w.]*' has no attribute",
    r"module 'jax' has no attribute '(tree|Array|typing|sharding|shard_map|set_mesh|make_mesh|P)'",
    r"module 'jax\.tree_util' has no attribute 'register_",
    r"(?#common, fallback)(xla_extension|jaxlib)\S{0,60}' (object )?has no attribute"
    r"(?!s named| '(GpuAllocatorConfig|get_tpu_client))",
    r"cannot import name '\w{1,60}' from '?jax\.lib",
    r"(?#common)jaxlib\S{0,100}\.so: undefined symbol",
    r"(?#common)partially initialized module 'jax' has no attribute",
    r"(?#common, fallback)incompatible function arguments.{0,600}(jaxlib|xla_extension)",
    r"One of xmap results has an out_axes specification of .{1,100} but is actually mapped along more axes",
    r"__new__\(\) missing 1 required positional argument: 'loops'",
    r"(?#common)\b(p?jit|pmap|shard_map|pallas_call|make_mesh|with_sharding_constraint|device_put"
    r"|(TPU)?CompilerParams\.__init__)\(\) got an unexpected keyword argument(?! 'check_rep')",
    r"(?#hint)JAX plugin \S{1,40} version \S{1,40} is installed, but it is not compatible with the installed jaxlib",
    r"(?#common)module 'ml_dtypes' has no attribute '(float[468]_|u?int[24])",
    r"jax/_src/\w{1,40}\.py.{0,600}module 'numpy' has no attribute 'dtypes'",
    r"jax/_src/scipy/linalg\.py.{0,600}module 'scipy\.linalg' has no attribute 'tri[lu]'",
    r"JAX requires ml_dtypes version \S{1,12} or newer",
    r"(?#fallback)jax/(_src|interpreters)/[\w/]{1,60}\.py.{0,300}TypeError: \w{1,60}\(\): incompatible function"
    r" arguments",
    r"cannot import name '(Mesh|AbstractMesh|AxisType|NamedSharding|PartitionSpec|Array|shard_map|set_mesh|reshard)'"
    r" from 'jax(\.sharding)?'(?![\w.])",
    r"module 'jax\.sharding' has no attribute '(Mesh|AbstractMesh|AxisType|get_abstract_mesh|set_mesh|reshard)'(?!\w)",
    r"module 'jax' has no attribute '(version|typeof|ffi|export|new_ref|NamedSharding)'(?!\w)",
    r"module 'jax\.experimental\.pallas\.tpu' has no attribute '(CompilerParams|MemorySpace|get_tpu_info)'(?!\w)",
    r"cannot import name 'pallas' from 'jax\.experimental'",
    r"TypeError: (pjit|pmap|shard_map|pallas_call|make_mesh|(Abstract)?Mesh\.__new__|(ShapeDtypeStruct"
    r"|(TPU)?CompilerParams)\.__init__)\(\) got an unexpected keyword argument(?! 'check_rep')",
]
SIGNS = ["out-of-step"]
RELATED = ["jax_libtpu_mismatch", "jax_api_removed"]
