"""What `scan` makes of code: imports, aliases, scopes, guards and keywords."""

import re
import sysconfig
from pathlib import Path

import pytest
from scanned import TF, names

RUN_CONFIG = "tensorflow.estimator.RunConfig"
LOCAL = "tensorflow.keras.layers.LocallyConnected2D"


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (TF + "tf.estimator.RunConfig()", [RUN_CONFIG]),
        ("import tensorflow\ntensorflow.estimator.RunConfig", [RUN_CONFIG]),
        ("import tensorflow.keras.layers\ntensorflow.estimator.RunConfig", [RUN_CONFIG]),
        ("from tensorflow.estimator import RunConfig as C\nC()\nC()", [RUN_CONFIG]),
        ("from tensorflow import estimator as e\ne.RunConfig()", ["tensorflow.estimator", RUN_CONFIG]),
        ("import tensorflow.keras.layers as L\nL.LocallyConnected2D", [LOCAL]),
        (TF + "keras = tf.keras\nL = keras.layers\ndef f():\n    return L.LocallyConnected2D", [LOCAL]),
        (TF + "K, L = tf.keras.backend, tf.keras.layers\nK.mean, L.LocallyConnected2D", [LOCAL]),
        ("from tensorflow.keras.layers import *\nDense(1), LocallyConnected2D(1, 1), unknown", [LOCAL]),
        (
            "def f():\n    import tensorflow as tf\n    return lambda: [tf.estimator.RunConfig for _ in ()]",
            [RUN_CONFIG],
        ),
        ("def f():\n    global tf\n    import tensorflow as tf\ndef g():\n    tf.estimator.RunConfig", [RUN_CONFIG]),
        ("def f():\n    tf.estimator.RunConfig\n" + TF, [RUN_CONFIG]),
        (
            TF + "class A(tf.estimator.RunConfig):\n    tf = 1\n    def f(self):\n        tf.Session",
            [RUN_CONFIG, "tensorflow.Session"],
        ),
        (TF + "tf.estimator.RunConfig\ntf = None", [RUN_CONFIG]),
        (TF + "f'{tf.estimator.RunConfig}'", [RUN_CONFIG]),
        (TF + "def f(x: tf.estimator.RunConfig): pass", [RUN_CONFIG]),
        ("import tensorflow.compat.v1 as tf\n" + TF + "def f():\n    tf.Session()", ["tensorflow.Session"]),
        ("import tensorflow.compat.v1 as tf\ntf.Session, tf.layers.dense", ["tensorflow.compat.v1.layers.dense"]),
        ("import keras\nimport tensorflow as tf\nkeras.backend.mean, tf.keras.backend.mean", ["keras.backend.mean"]),
        ("from keras.engine import Layer", ["keras.engine.Layer"]),
        ("from tensorflow.python.keras.nowhere import x", ["tensorflow.python.keras.nowhere.x"]),
        ("import tensorflow_addons as tfa\ntfa.image.rotate", ["tensorflow_addons", "tensorflow_addons.image.rotate"]),
        ("import jax\njax.tree_map, jax.tree.map, jax.config.update", ["jax.tree_map"]),
        ("from jax.config import config", ["jax.config.config"]),  # the attribute is there, and the module is not
        ("from jax.experimental import maps, pjit", ["jax.experimental.maps"]),
        (TF + "tf.keras.optimizers.legacy.Adam()", ["tensorflow.keras.optimizers.legacy.Adam"]),
        (TF + "m = tf.keras.Sequential()\nm.fit(x)\nm.fit_generator(x)", ["tensorflow.keras.Sequential.fit_generator"]),
        (TF + "tf.keras.metrics.Mean().reset_states()", ["tensorflow.keras.metrics.Mean.reset_states"]),
        (TF + "tf.keras.optimizers.Adam(lr=1, beta_1=0)", ["tensorflow.keras.optimizers.Adam(lr=)"]),
        ("from keras.optimizers import SGD\nSGD(lr=1, **more)", ["keras.optimizers.SGD(lr=)"]),
        (TF + "tf.reduce_sum(x, keep_dims=True)", ["tensorflow.reduce_sum(keep_dims=)"]),
        (TF + "m = tf.keras.Model(x, y)\nm.fit(x, workers=2)", ["tensorflow.keras.Model.fit(workers=)"]),
        (
            TF + "def make():\n    m = tf.keras.Model(x, y)\n    return m\nm = make()\nm.fit_generator(x)",
            ["tensorflow.keras.Model.fit_generator"],
        ),
        (TF + "x[0] += 1\nx.y += [tf.estimator.RunConfig for _ in tf.range(1)]", [RUN_CONFIG]),
        ("from keras.optimizers.legacy import Adam\nclass Mine(Adam): pass", ["keras.optimizers.legacy.Adam"]),
        (
            TF + "s = tf.distribute.get_strategy()\nif tpu:\n    s = tf.distribute.experimental.TPUStrategy(tpu)\n"
            "s.run(f), s.experimental_run_v2(f)",
            ["tensorflow.distribute.experimental.TPUStrategy.experimental_run_v2"],
        ),
        (TF + "tf.keras.saving.load_model", ["tensorflow.keras.saving.load_model"]),
        (
            TF + "tf.distribute.TPUStrategy().experimental_run_v2()",
            ["tensorflow.distribute.TPUStrategy.experimental_run_v2"],
        ),
        # None of these is ready for a missing name.
        (
            TF + "VERSION = 3\nif use_tfrecords and VERSION > 1 and FLAGS.use_tfds:\n    tf.estimator.RunConfig",
            [RUN_CONFIG],
        ),
        (TF + "m = tf.keras.Sequential()\nm.estimator = tf.keras.estimator = 1\ntf.estimator.RunConfig", [RUN_CONFIG]),
        (TF + "try:\n    tf.estimator.RunConfig\nexcept ValueError:\n    pass", [RUN_CONFIG]),
        (TF + "try:\n    pass\nexcept AttributeError:\n    pass\nfinally:\n    tf.estimator.RunConfig", [RUN_CONFIG]),
        ("try:\n    import tensorflow as tf\nexcept ImportError:\n    tf = None\ntf.estimator.RunConfig", [RUN_CONFIG]),
        (TF + "if hasattr(tf, 'estimator'):\n    tf.estimator.RunConfig\ntf.estimator.RunConfig", [RUN_CONFIG]),
        (TF + "if hasattr(args, 'x') and args.version == 2:\n    tf.estimator.RunConfig", [RUN_CONFIG]),
        (
            TF + "assert tf.__version__ >= '2'\nif tf.__version__ < '2':\n    raise OSError\ntf.estimator.RunConfig",
            [RUN_CONFIG],
        ),
        (
            TF + "try:\n    tpu = find()\nexcept:\n    tpu = None\nif tpu:\n    tf.estimator.RunConfig",
            [RUN_CONFIG],
        ),
        (TF + "def main():\n    tf.estimator.RunConfig\ntry:\n    main()\nexcept Exception:\n    pass", [RUN_CONFIG]),
    ],
)
def test_a_missing_name_is_found(scan, code, expected):
    assert names(scan(code)) == expected


GUARDED = [
    "try:\n    tf.Session()\nexcept AttributeError:\n    tf.contrib",
    "try:\n    tf.Session()\nexcept (OSError, AttributeError):\n    pass\nelse:\n    tf.contrib",
    "try:\n    tf.Session()\nexcept:\n    pass",
    "try:\n    tf.keras.optimizers.Adam(lr=1)\nexcept ValueError:\n    pass",
    "import contextlib\nwith contextlib.suppress(AttributeError):\n    tf.Session()",
    "try:\n    import tensorflow_addons as tfa\nexcept ImportError:\n    pass\ndef f():\n    tfa.image.rotate",
    "try:\n    import tensorflow_addons\n    OK = True\nexcept ImportError:\n    OK = False\nif OK:\n    tf.Session",
    "try:\n    from keras.engine import Layer\nexcept ImportError:\n    from keras.layers import Layer\nLayer()",
    "if hasattr(tf, 'Session'):\n    tf.Session()",
    "if not hasattr(tf, 'function'):\n    pass\nelif x:\n    tf.Session()",
    "x = tf.Session if hasattr(tf, 'Session') else None",
    "hasattr(tf, 'Session') and tf.Session()",
    "if getattr(tf, 'Session', None):\n    tf.Session()",
    "if 'Session' in dir(tf):\n    tf.Session()",
    "if tf.__version__.startswith('1.'):\n    tf.Session()",
    "from packaging.version import parse\nif parse(tf.version.VERSION) < parse('2'):\n    tf.Session()",
    "from importlib.metadata import version\nif version('tensorflow') < '2':\n    tf.Session()",
    "major, minor = tf.__version__.split('.')[:2]\nOLD = int(major) < 2\ndef f():\n    if OLD:\n        tf.Session()",
    "def old():\n    return tf.__version__ < '2'\nif old():\n    tf.Session()",
    "from elsewhere import IS_TF2\nif not IS_TF2:\n    tf.Session()",
    "def f():\n    if tf.__version__ >= '2':\n        return\n    tf.Session()",
    "def old():\n    tf.Session()\nif tf.__version__ < '2':\n    old()",
    "import typing\nif typing.TYPE_CHECKING:\n    from tensorflow import estimator",
    "def f():\n    try:\n        return tf.function\n    except AttributeError:\n        pass\n    return tf.Session",
    "class A:\n    def f(self):\n        self.old = tf.__version__ < '2'\n        if self.old:\n            tf.Session",
    "if tf.keras.backend.backend() == 'theano':\n    tf.Session",
    "tf.keras.metrics.Metric.reset_states = f\ntf.keras.metrics.Mean().reset_states()",
    "if False:\n    tf.Session",
    "tf.gfile = tf.io.gfile\ntf.gfile.GFile",
    "setattr(tf, 'gfile', tf.io.gfile)\ntf.gfile.GFile",
    "for name in ('gfile', 'Session'):\n    setattr(tf, name, getattr(tf.compat.v1, name))\ntf.Session",
    "tf.__dict__['gfile'] = tf.io.gfile\ntf.gfile.GFile",
    "import tf_keras\ntf.keras = tf_keras\ntf.keras.layers.LocallyConnected2D",
    "import sys, tf_keras\nsys.modules['keras'] = tf_keras\nimport keras\nkeras.backend.mean",
    "tf.reduce_mean = tf.compat.v1.reduce_mean\ntf.reduce_mean(x, keep_dims=True)",
    "m = tf.keras.Sequential()\nm.fit_generator = m.fit\nm.fit_generator(x)",
    "def f(x: 'tf.Session'):\n    y: tf.Session = x",
]


@pytest.mark.parametrize("code", GUARDED)
def test_a_guarded_name_is_counted_and_is_no_finding(scan, code):
    answer = scan(TF + code)
    assert (answer.missing, answer.status, bool(answer.guarded)) == ([], 0, True)
    assert "2.22.0" in answer.all_names_exist_on["tensorflow"]
    assert f"no finding: {len(answer.guarded)}." in " ".join(repr(answer).split())


@pytest.mark.parametrize(
    "code",
    [
        "def f(tf):\n    tf.Session",
        "def f():\n    tf = Mine()\n    tf.Session",
        "def f():\n    for _ in x:\n        if y:\n            tf.Session\n        tf = Mine()",
        "def f(tf):\n    def g():\n        tf.Session",
        "[tf.Session for tf in things]",
        "for tf in things:\n    tf.Session",
        "with open(x) as tf:\n    tf.name",
        "lambda tf: tf.Session",
        "class A:\n    tf = Mine()\n    x = tf.Session",
        "tf = Mine()\ntf.Session",
        "if x:\n    tf = Mine()\ntf.Session",
        "def f():\n    tf.Session\ntf = Mine()",
        "def f():\n    global tf\n    tf = Mine()\ndef g():\n    tf.Session",
        "import tempfile as tf\ntf.mkdtemp",
        "import tensorflow.compat.v1 as tf\ndef f():\n    tf.Session",
        "if x:\n    import tensorflow.compat.v1 as tf\ntf.Session",
        "mine.tf.Session, 'tf.Session'  # tf.Session",
        "from mine import keras\nkeras.engine",
        "from . import jax\njax.tree_map",
        "from keras.backend import *\nsum(x), max(x)",
        "from tensorflow.keras.layers import *\nfrom mine import *\nLocallyConnected2D",
        "for _ in x:\n    if y:\n        tf.Session\n    tf = Mine()",
        "[tf := Mine() for _ in x]\ntf.Session",
        "import tensorflow.keras.saving\ntf.keras.saving.load_model",
        "tf.__version__, tf.__file__, tf.float32.max, tf.losses.mse, tf.train.Example.FromString",
        "isinstance(x, tf.keras.optimizers.legacy.Optimizer)",
        "tf.keras.optimizers.Adam(decay=1, clipnorm=1), tf.keras.layers.Dense(1, input_shape=(1,), name='x')",
        "tf.keras.layers.Embedding(1, 1, input_length=2), tf.keras.layers.LeakyReLU(alpha=1)",
        "tf.keras.Model(inputs=x, outputs=y), tf.Variable(1, trainable=False)",
        "m = tf.keras.Sequential()\nm.mine(), m.optimizer.anything(), m.history",
        "m = tf.keras.Sequential()\nm = Mine(m)\nm.fit_generator(x)",
        "def make():\n    if x:\n        return make()\n    return tf.keras.Model()\nm = make()\nm.fit_generator(x)",
        "@wrapped\ndef make():\n    return tf.keras.Model()\nm = make()\nm.fit_generator(x)",
        "import jax\njax.experimental.pallas.pallas_call, jax.jit(f, static_argnums=1)",
    ],
)
def test_there_is_no_false_alarm(scan, code):
    answer = scan(TF + code)
    assert (answer.missing, answer.guarded, answer.unread) == ([], [], [])


def test_an_annotation_that_is_never_evaluated_is_no_finding(scan):
    code = "from __future__ import annotations\nimport jax\ndef f(key: jax.random.KeyArray = jax.tree_map): pass"
    assert names(scan(code)) == ["jax.tree_map"]


def test_the_users_own_modules_are_followed(scan):
    answer = scan(
        {
            "train.py": "import lib.net\nfrom common import *\nfrom lib import L\ntf.Session, L.LocallyConnected2D",
            "common.py": TF,
            "lib/__init__.py": "from .layers import L",
            "lib/layers.py": "from tensorflow.keras import layers as L\nfrom .net import *",
            "lib/net.py": "from . import L\nimport train\nL.LocallyConnected1D",
            "unused.py": TF + "tf.contrib",
        }
    )
    assert [(one.file, one.name.rpartition(".")[2]) for one in answer.missing] == [
        ("train.py", "Session"),
        ("train.py", "LocallyConnected2D"),
        ("lib/net.py", "LocallyConnected1D"),
    ]


def test_a_flag_may_come_from_another_module(scan):
    compat = TF + "OLD = tf.__version__ < '2'\nDEBUG = True\ndef old():\n    return hasattr(tf, 'Session')"
    code = "import compat\nfrom compat import *\nif OLD: tf.Session\nif compat.old(): tf.Session\nif DEBUG: tf.contrib"
    assert names(scan({"train.py": code, "compat.py": compat})) == ["tensorflow.contrib"]


def test_what_keras_2_accepts_by_a_trick_is_no_finding(scan):
    layout = "tf.keras.layers.Dense(1, kernel_layout=x), tf.keras.layers.BatchNormalization(gamma_layout=x)\n"
    scaled = "o = tf.keras.mixed_precision.LossScaleOptimizer(x)\no.apply_gradients(x)"
    assert [scan(TF + layout + scaled, tf=version).missing for version in ("2.9.3", "2.15.1")] == [[], []]


def test_a_module_that_is_imported_under_a_guard_is_left_alone(scan):
    assert not scan({"a.py": TF + "if tf.__version__ < '2':\n    import old", "old.py": TF + "tf.Session"}).missing


def test_a_file_of_the_users_hides_a_package_unless_it_lies_in_one(scan):
    code = "import jax\njax.tree_map"
    assert not scan({"a/train.py": code, "a/jax.py": "tree_map = map"}).missing
    assert names(scan({"b/train.py": code, "b/jax.py": "", "b/__init__.py": ""})) == ["jax.tree_map"]


@pytest.mark.parametrize(
    ("line", "is_set"),
    [
        ("os.environ['TF_USE_LEGACY_KERAS'] = '1'", True),
        ('os.environ.setdefault("TF_USE_LEGACY_KERAS", "True")', True),
        ("os.environ.update({'TF_USE_LEGACY_KERAS':\n str(1)})", True),
        ("'Set TF_USE_LEGACY_KERAS=1 first.'\n!export TF_USE_LEGACY_KERAS=1", False),
        ("%env TF_USE_LEGACY_KERAS=1", True),
        ("os.environ['TF_USE_LEGACY_KERAS'] = '0'", False),
        ("# os.environ['TF_USE_LEGACY_KERAS'] = '1'", False),
    ],
)
def test_code_that_asks_for_tf_keras_is_held_against_it(scan, line, is_set):
    answer = scan({"train.py": f"{line}\nimport net", "net.py": TF + "tf.keras.layers.LocallyConnected2D"})
    assert names(answer) == ([] if is_set else [LOCAL])
    assert ("taken as tf-keras" in repr(answer)) == is_set


def test_varied_code_is_read_to_its_end(scan):
    """The standard library's, with a missing name put in many kinds of places."""
    folder = Path(sysconfig.get_path("stdlib"))
    sources = [folder / name for name in ("dataclasses.py", "typing.py", "asyncio/tasks.py", "traceback.py")]
    for source in sources:
        answer = scan(
            TF + re.sub(r"\b(sys|isinstance|len)\b(?=[.(])", "tf.nowhere", source.read_text(encoding="utf-8"))
        )
        assert (answer.unread, bool(answer.missing)) == ([], True)


def test_long_chains_and_many_bindings_give_an_answer(scan):
    aliases = "a0 = tf\n" + "".join(f"a{n + 1} = a{n}\n" for n in range(3000)) + "a3000.Session\n"
    again = "".join(f"if x:\n    import tensorflow as tf\ndef f{n}():\n    tf.contrib\n" for n in range(300))
    answer = scan(TF + aliases + again)
    assert (names(answer), answer.unread) == (["tensorflow.Session"] + ["tensorflow.contrib"] * 300, [])
