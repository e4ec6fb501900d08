"""What `scan --fix` rewrites, and what it leaves. tests/advice/test_rewrites.py proves the numbers."""

import textwrap
from pathlib import Path

import pytest
from scanned import TF, names

ADDONS = TF + "import tensorflow_addons as tfa\n"
MODEL = TF + "m = tf.keras.Sequential()\n"
INPUT = TF + "x = tf.keras.Input((3,))\n"
METRIC = TF + "class M(tf.keras.metrics.Mean):\n"
PREPROCESSING = "tensorflow.keras.layers.experimental.preprocessing"

REWRITTEN = [
    # Names, with their imports and aliases
    (TF + "tf.log(x)", TF + "tf.math.log(x)"),
    ("import tensorflow.compat.v2 as tf\ntf.log(x)", "import tensorflow.compat.v2 as tf\ntf.math.log(x)"),
    ("import jax as j\nf = j.tree_map\nf(g, x)", "import jax as j\nf = j.tree.map\nf(g, x)"),
    ("from jax import tree_map\ntree_map(f, x)", "import jax\njax.tree.map(f, x)"),
    ("from jax import tree_map as each\neach(f, x)", "from jax.tree import map as each\neach(f, x)"),
    ("from jax.config import config\nconfig.update(1)", "from jax import config\nconfig.update(1)"),
    ("import jax\njax.core.Primitive", "import jax.extend.core\nimport jax\njax.extend.core.Primitive"),
    (f"from {PREPROCESSING} import Rescaling\nRescaling", "from tensorflow.keras.layers import Rescaling\nRescaling"),
    (
        f"import {PREPROCESSING} as p\np.Rescaling.from_config(c)",
        TF + "tf.keras.layers.Rescaling.from_config(c)",
    ),
    (
        "from keras import backend as K\nK.sum(K.epsilon())",
        "from tensorflow.keras import backend as K\nK.sum(K.epsilon())",
    ),
    ("import keras.backend as K\nK.sum(x)", "from tensorflow.keras import backend as K\nK.sum(x)"),
    (
        "from keras import backend as K, Model\nK.sum",
        "from tensorflow.keras import backend as K\nfrom keras import Model\nK.sum",
    ),
    ("from keras.utils import np_utils\nnp_utils.to_categorical(y)", "import keras\nkeras.utils.to_categorical(y)"),
    (
        "from keras.layers.core import (\n    Dense,  # one\n    Flatten,\n)\nDense, Flatten",
        "from keras.layers import (\n    Dense,  # one\n    Flatten,\n)\nDense, Flatten",
    ),
    (
        "if a: from jax import jit, tree_map as m; m(f)",
        "if a: from jax.tree import map as m; from jax import jit; m(f)",
    ),
    (
        "import tensorflow_addons as tfa\ndef f(tf):\n    return tfa.activations.mish(tf)",
        "import tensorflow\ndef f(tf):\n    return tensorflow.keras.activations.mish(tf)",
    ),
    (
        "import tensorflow_addons as tfa\ntfa.activations.mish(x)\n" + TF,
        TF + "tf.keras.activations.mish(x)\n" + TF,
    ),
    (
        "from tensorflow.contrib.cluster_resolver import TPUClusterResolver\nTPUClusterResolver()",
        TF + "tf.distribute.cluster_resolver.TPUClusterResolver()",
    ),
    ("from keras.layers.core import *\nprint(Dense)", "import keras\nprint(keras.layers.Dense)"),
    (
        "from keras.utils import np_utils as a\nfrom keras.utils import vis_utils\na.normalize, vis_utils.plot_model",
        "import keras\nkeras.utils.normalize, keras.utils.plot_model",
    ),
    (
        f"def f():\n    {TF}    import tensorflow_addons as tfa\n    tfa.activations.mish",
        f"def f():\n    {TF}    tf.keras.activations.mish",
    ),
    (TF + "if False: tf.Session\nelse: tf.log", TF + "if False: tf.Session\nelse: tf.math.log"),
    # Keywords, methods and attributes
    (TF + "tf.keras.optimizers.SGD(lr = 1, **more)", TF + "tf.keras.optimizers.SGD(learning_rate = 1, **more)"),
    (TF + "tf.keras.optimizers.legacy.SGD(lr=1)", TF + "tf.keras.optimizers.SGD(learning_rate=1)"),
    (MODEL + "m.fit_generator(g, (9), 2, workers=2)", MODEL + "m.fit(g, steps_per_epoch=(9), epochs=2)"),
    (MODEL + "m.fit(\n    x,\n    workers=2,\n    y=y,\n)", MODEL + "m.fit(\n    x,\n    y=y,\n)"),
    (MODEL + "m.fit(x,  # data\n      workers=2)", MODEL + "m.fit(x,  # data\n      )"),
    (MODEL + "m.fit(workers=2, max_queue_size=3, x=lambda a, b: 1)", MODEL + "m.fit(x=lambda a, b: 1)"),
    (MODEL + "f'{m.optimizer.lr:.1f} lr'", MODEL + "f'{m.optimizer.learning_rate:.1f} lr'"),
    (MODEL + "m.optimizer.lr *= 2", MODEL + "m.optimizer.learning_rate *= 2"),
    (MODEL + "tf.keras.backend.set_value(m.optimizer.lr, 1)", MODEL + "m.optimizer.learning_rate.assign(1)"),
    (MODEL + "a = 'mae'\nm.compile(metrics=a)", MODEL + "a = 'mae'\nm.compile(metrics=[a])"),
    (
        MODEL + "if not hasattr(m.optimizer, 'lr'): raise E\nm.optimizer.lr",
        MODEL + "if not hasattr(m.optimizer, 'learning_rate'): raise E\nm.optimizer.learning_rate",
    ),
    (
        METRIC + "    def reset_states(self):\n        super().reset_states()  # all\n",
        METRIC
        + "    def reset_states(self):\n        super().reset_state()  # all\n\n    reset_state = reset_states\n",
    ),
    # Keras tensors
    (INPUT + "tf.keras.backend.concatenate([x, x])", INPUT + "tf.keras.ops.concatenate([x, x], axis=-1)"),
    (INPUT + "tf.concat([tf.abs(x), x], 1, name='c')", INPUT + "tf.keras.ops.concatenate([tf.keras.ops.abs(x), x], 1)"),
    # tensorflow-addons
    (ADDONS + "tfa.layers.InstanceNormalization()", TF + "tf.keras.layers.GroupNormalization(groups=-1)"),
    (ADDONS + "tfa.metrics.F1Score(num_classes=len(c))", TF + "tf.keras.metrics.F1Score()"),
    (
        ADDONS + "tfa.optimizers.AdamW(a + b, c.rate * 8)",
        TF + "tf.keras.optimizers.AdamW(weight_decay=(a + b) / (c.rate * 8), learning_rate=c.rate * 8)",
    ),
    # Unused imports
    (ADDONS + "x = 1\n", TF + "x = 1\n"),
    ("import tensorflow_addons as tfa, os  # why\n", "import os  # why\n"),
    ("import tensorflow_addons as tfa  # why\nx = 1", "# why\nx = 1"),
    ("def f():\n    import tensorflow_addons\n    from jax import tree_map\n", "def f():\n    pass\n"),
    ("from tensorflow_addons.layers import (  # a\n    CRF,  # b\n)\n", "# a\n# b\n"),
    ("import tensorflow_addons\n# coding: latin-1\n", "pass\n# coding: latin-1\n"),
    ("import jax.experimental.maps\njax.jit(f)", "import jax\njax.jit(f)"),
    ("from transformers import TFBertModel, AutoTokenizer\n", "from transformers import AutoTokenizer\n"),
]


@pytest.mark.parametrize(("old", "new"), REWRITTEN, ids=range(len(REWRITTEN)))
def test_it_is_rewritten(scan, old, new):
    answer = scan(old, fix=True)
    assert (Path("train.py").read_text(), names(answer), answer.written) == (new, [], ["train.py"])
    assert answer.fixed and answer.status == 0


LEFT = [
    TF + "tf.Session()",
    TF + "tf.keras.optimizers.legacy.Adam(decay=0.1)",
    TF + "tf.keras.optimizers.legacy.Adam(**options)",
    TF + "class Mine(tf.keras.optimizers.legacy.Adam): pass",
    TF + "tf.keras.optimizers.Adam(0.1, lr=0.2)",
    TF + "tf.keras.optimizers.Adam(learning_rate=0.1, lr=0.2)",
    TF + "mixed = tf.keras.mixed_precision.experimental\nmixed.LossScaleOptimizer(o, 'dynamic')",
    TF + "x = (tf  # why\n    .log(y))",
    MODEL + "m.fit_generator(*arguments)",
    MODEL + "m.fit(x, workers=start_them())",
    MODEL + "m.fit(x, workers=  # why\n 2)",
    INPUT + "tf.keras.backend.relu(x, alpha=0.1)",
    INPUT + "tf.matmul(x, x, transpose_a=True)",
    ADDONS + "tfa.optimizers.AdamW(0.1, tf.keras.optimizers.schedules.CosineDecay(1, 2))",
    ADDONS + "def f(rate):\n    tfa.optimizers.AdamW(0.1, rate)\nf(tf.keras.optimizers.schedules.CosineDecay(1, 2))",
    ADDONS + "tfa.optimizers.AdamW(0.1, 0.0)",
    ADDONS + "tfa.optimizers.LAMB(0.1, weight_decay=0.1)",
    ADDONS + "objects = {'norm': tfa.layers.InstanceNormalization}",
    ADDONS + "__all__ = ['tfa']",
    ADDONS + "del tfa",
    ADDONS + "eval('tfa.layers.CRF')",
    ADDONS + "!echo {tfa.__version__}",
    ADDONS + "r = 1\nif a: r = tf.keras.optimizers.schedules.CosineDecay(r, 2)\ntfa.optimizers.AdamW(0.1, r)",
    "if a:\n    import tensorflow_addons as tfa\nelse:\n    import tensorflow_addons as tfa\ntfa.activations.mish",
    "from keras.layers.core import *\nunknown()",
    INPUT + "tf.nn.softmax(x, axis=None)",
    INPUT + "tf.reduce_mean([x, x], axis=0)",
    INPUT + "tf.multiply(x, [1, 2, 3]), tf.add(x, np.ones(3))",
    INPUT + "tf.reshape(x, tf.constant([-1, 3]))",
    MODEL + "m.optimizer.lr(step)",
    "from transformers import TFBertModel\nTFBertModel()",
]


@pytest.mark.parametrize("code", LEFT, ids=range(len(LEFT)))
def test_what_has_no_safe_answer_is_left_and_listed(scan, code):
    before, answer = scan(code), scan(code, fix=True)
    assert (Path("train.py").read_text(), answer.fixed, answer.written) == (code, [], [])
    assert answer.missing == before.missing != []


def test_each_rewrite_has_its_old_place_and_a_note_if_it_behaves_differently(scan):
    code = (
        ADDONS
        + "m = tf.keras.Sequential()\nm.fit_generator(g,\n  workers=2)\ntf.keras.optimizers.Adam(lr=1)\ntf.Session"
    )
    answer = scan(code, fix=True)
    assert [(one.name.rpartition(".")[2], one.line, one.column, one.now, bool(one.note)) for one in answer.fixed] == [
        ("tensorflow_addons", 2, 8, "", False),
        ("fit_generator", 4, 1, "fit", False),
        ("fit(workers=)", 5, 3, "", True),
        ("Adam(lr=)", 6, 26, "learning_rate=", True),
    ]
    assert [(one.name, one.line) for one in answer.missing] == [("tensorflow.Session", 5)]
    text = repr(answer)
    assert text.index("ignored `lr=`") < text.index("Left for you") < text.index("tensorflow.Session")
    assert text.endswith("    tpucases rehearse train.py --tf 2.22.0")


def test_a_note_that_holds_only_for_some_code_is_given_only_there(scan):
    plain, saved = (scan(INPUT + "tf.square(x)" + more, fix=True).fixed[0] for more in ("", "\nm.save('m.h5')"))
    assert (plain.note, ".h5" in saved.note) == (None, True)


def test_a_name_that_comes_through_a_module_of_the_users_is_not_spelled_through_it(scan):
    scan({"cfg.py": "from jax import tree_map\n", "train.py": "import cfg\ncfg.tree_map(f, x)\n"}, ".", fix=True)
    assert Path("train.py").read_text() == "import jax\nimport cfg\njax.tree.map(f, x)\n"


def test_only_what_the_target_lacks_is_rewritten(scan):
    code = MODEL + "m.fit_generator(g)\nm.compile(metrics='mae')\nm.optimizer.lr\ntf.log"
    assert [one.name for one in scan(code, fix=True, tf="2.15.1").fixed] == ["tensorflow.log"]
    assert (
        scan("import os\nos.environ['TF_USE_LEGACY_KERAS'] = '1'\n" + code, fix=True).fixed[0].name == "tensorflow.log"
    )
    assert scan("import keras\nkeras.backend.sum(x)", fix=True, jax="0.12.1").fixed == []


def test_a_module_is_rewritten_only_if_it_is_named(scan):
    files = {"train.py": "import model\n", "model.py": TF + "tf.log(x)\n"}
    answer = scan(files, fix=True)
    assert (Path("model.py").read_text(), answer.status) == (files["model.py"], 1)
    assert "model.py was not rewritten, as you did not name it" in answer.notes[0]
    assert scan(files, ".", fix=True).check == "tpucases rehearse train.py --tf 2.22.0"
    assert "tf.math.log" in Path("model.py").read_text()


@pytest.mark.parametrize(
    "importing", ["from common import tfa", "from common import *", "from os import *\nfrom common import *"]
)
def test_an_import_stays_while_another_file_uses_it(scan, importing):
    files = {"common.py": ADDONS, "train.py": f"{importing}\ntfa.text.crf_decode(x)\n"}
    assert scan(files, ".", fix=True).fixed == []


def test_one_run_finishes_what_a_change_in_another_file_makes_possible(scan):
    files = {
        "common.py": "from keras.layers.normalization import BatchNormalization\nimport tensorflow_addons as tfa\n",
        "train.py": "import common\ncommon.BatchNormalization(fused=True)\ncommon.tfa.activations.mish(x)\n",
    }
    assert names(scan(files, ".", fix=True)) == []
    assert Path("common.py").read_text() == "from keras.layers import BatchNormalization\n"
    assert Path("train.py").read_text() == textwrap.dedent("""\
        import keras
        import common
        keras.layers.BatchNormalization()
        keras.activations.mish(x)
        """)
