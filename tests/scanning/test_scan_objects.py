"""What `scan` finds by following objects, and what it says of a library's classes."""

import pytest
from scanned import TF, names

FIT, RUN, RATE = "Model.fit_generator", "TPUStrategy.experimental_run_v2", "Optimizer.lr"
MODEL, STRATEGY = "tf.keras.Model(a, b)", "tf.distribute.TPUStrategy(r)"
INPUT = "x = tf.keras.Input((3,))\n"
CALLBACK = "class C(tf.keras.callbacks.Callback):\n    def f(self):\n        "

FOUND = [
    (f"class T:\n    def __init__(self): self.model = {MODEL}\n    def f(self): self.model.fit_generator(g)", FIT),
    (
        f"class T:\n    def __init__(self):\n        self.m = None\n        self.m = self.build()\n"
        f"    def build(self): return {MODEL}\nclass U(T):\n    def f(self): self.m.fit_generator(g)",
        FIT,
    ),
    (f"class T:\n    def __init__(self, m): self.m = m\n    def f(self): self.m.fit_generator(g)\nT({MODEL})", FIT),
    (f"def f(data, m): m.fit_generator(data)\nf(1, {MODEL})\nf(2, m={MODEL})", FIT),
    ("def f(m: tf.keras.Model): m.fit_generator(g)", FIT),
    ("class M(tf.keras.Model):\n    def call(self): pass\nm = M()\nm.fit_generator(g)", FIT),
    ("tf.keras.models.load_model(p).fit_generator(g)", FIT),
    (f"def f(): return r, {STRATEGY}\n_, s = f()\ns.experimental_run_v2(g)", RUN),
    (f"def f():\n    if a: return None\n    return {STRATEGY}\ns = f()\ns.experimental_run_v2(g)", RUN),
    ("for m in [tf.keras.metrics.Mean()]: m.reset_states()", "Mean.reset_states"),
    (f"model = {MODEL}\nfor m in model.metrics: m.reset_states()", "Metric.reset_states"),
    ("o = tf.keras.optimizers.Adam()\no.lr.assign(1)", "Adam.lr"),
    (f"m = {MODEL}\nm.optimizer.lr = 1", RATE),
    (CALLBACK + "print(self.model.optimizer.lr)", RATE),
    (f"{MODEL}.compile(metrics=tf.keras.metrics.AUC())", "compile(metrics=)"),
    (f"def f(a, b): pass\n{MODEL}.compile(metrics=f)", "compile(metrics=)"),
    (INPUT + "def f(y): return tf.abs(y[0] + 1)\nf(tf.keras.layers.Dense(1)(x))", "abs(KerasTensor)"),
    (INPUT + "for _ in a:\n    x += tf.keras.layers.add([x, x])\nl = [x]\ntf.concat(l, 1)", "concat(KerasTensor)"),
    (INPUT + "x = tf.keras.layers.Dense(1)(x)\n" * 900 + "tf.abs(x)", "abs(KerasTensor)"),
    (INPUT + "d = tf.keras.layers.Dense(1)\na, b = d(x), d(x)\ntf.abs(a - b)", "abs(KerasTensor)"),
    (INPUT + "y, h, c = tf.keras.layers.LSTM(1, return_state=True)(x)\ntf.abs(h)", "abs(KerasTensor)"),
    (INPUT + "l = []\nfor _ in a: l.append(x)\ntf.concat(l, 1)", "concat(KerasTensor)"),
    (INPUT + "tf.concat([x * n for n in a], 1)", "concat(KerasTensor)"),
    (f"m = {MODEL}\ntf.abs(m.get_layer('a').output)", "abs(KerasTensor)"),
    ("d = {'a': tf.keras.metrics.Mean()}\nfor m in d.values(): m.reset_states()", "Mean.reset_states"),
    ("class M(tf.keras.metrics.Metric):\n    def reset_states(self): pass", "Metric.reset_states"),
    ("m = tf.keras.applications.VGG16()\ntf.reduce_mean(m.output)", "reduce_mean(KerasTensor)"),
]
SOUND = [
    f"class T:\n    def a(self): self.m = {MODEL}\n    def b(self): self.m = other()\n"
    "    def f(self): self.m.fit_generator()",
    f"class T:\n    def a(self): self.m = {MODEL}\nclass U:\n    def f(self): self.m.fit_generator(g)",
    f"def f(m): m.fit_generator(g)\nf({MODEL})\nf(other)",
    "class M(tf.keras.Model):\n    def fit_generator(self): pass\nM().fit_generator()\nm = M()\nm.fit_generator()",
    "class M(tf.keras.Model):\n    def compile(self, metrics): pass\nm = M()\nm.compile(metrics='a')",
    "class O(tf.keras.optimizers.Optimizer):\n    def f(self):\n        self.lr = 1\n        return self.lr",
    "o = tf.keras.optimizers.Adam()\no.lr = o.learning_rate\no.lr",
    f"m = {MODEL}\nm.lr, args.lr, other.optimizer.lr",
    f"m = {MODEL}\nm.compile(metrics=['a'])\nm.compile(metrics={{'a': 'b'}})\n"
    "m.compile(metrics=given)\nm.compile(metrics=None)",
    f"def f(given=None): {MODEL}.compile(metrics=given)\nf(tf.keras.metrics.AUC())\nf()",
    "class M(tf.keras.metrics.Metric):\n    def reset_states(self): pass\n    def reset_state(self): pass",
    "class L(tf.keras.layers.Layer):\n    def reset_states(self): pass",
    "from tensorflow.python import keras\nm = keras.Model(a, b)\nm.compile(metrics='a')\nm.optimizer.lr",
    INPUT + "tf.keras.layers.Lambda(lambda x: tf.abs(x))(x)",
    INPUT + "class L(tf.keras.layers.Layer):\n    def call(self, x): return tf.abs(x)\nL()(x)",
    INPUT + "m = tf.keras.Model(x, x)\nx = tf.ones(3)\ntf.abs(m(x))",
    INPUT + "def f(y): return y * 2\nf(x)\ntf.abs(f(1.0))",
    INPUT + "tf.abs(x.shape[1]), tf.keras.backend.int_shape(x), tf.ones(tf.keras.ops.shape(x)[1])",
]


@pytest.mark.parametrize(("code", "ending"), FOUND, ids=range(len(FOUND)))
def test_it_is_found(scan, code, ending):
    (name,) = names(scan(TF + code))
    assert name.endswith(ending)


@pytest.mark.parametrize("code", SOUND, ids=range(len(SOUND)))
def test_it_is_no_finding(scan, code):
    answer = scan(TF + code)
    assert (names(answer), answer.unread) == ([], [])


def test_an_object_is_followed_out_of_another_file(scan):
    module = TF + f"def both(): return 1, {STRATEGY}\nclass M(tf.keras.Model):\n    def predict_classes(self): pass\n"
    code = "from m import both, M\n_, s = both()\ns.experimental_run_v2(f)\n"
    code += "m = M()\nm.fit_generator(g)\nm.predict_classes()"
    assert [name.rpartition(".")[2] for name in names(scan({"train.py": code, "m.py": module}))] == [
        "experimental_run_v2",
        "fit_generator",
    ]


def test_what_keras_3_refuses_is_sound_with_keras_2(scan):
    code = TF + INPUT + f"tf.abs(x)\nm = {MODEL}\nm.compile(metrics='a')\nm.optimizer.lr"
    answer = scan(code)
    assert [(one.kind, one.case, one.last_version) for one in answer.missing] == [
        ("argument", "keras3_symbolic_tensor", "2.15.1"),
        ("argument", "keras3_metrics_not_list", "2.15.1"),
        ("attribute", "keras3_optimizer_lr", "2.15.1"),
    ]
    assert (answer.tf_keras_serves, names(scan(code, tf="2.9.3"))) == (True, [])


@pytest.mark.parametrize(
    ("code", "pin"),
    [
        ("from transformers import TFAutoModel, AutoModel\nTFAutoModel()", "transformers==4.57.6"),
        ("import transformers\ntransformers.FlaxT5Model.from_pretrained(p)", "transformers==4.57.6"),
        ("from transformers import *\nTFBertModel(), AutoModel", "transformers==4.57.6"),
        ("from diffusers import FlaxAutoencoderKL\nFlaxAutoencoderKL()", "diffusers==0.39.0"),
    ],
)
def test_a_class_that_a_library_has_dropped(scan, code, pin):
    answer = scan(TF + code)
    (found,) = answer.missing
    assert (found.case, pin in found.replacement) == ("transformers_classes_removed", True)
    assert answer.rehearse == [f"tpucases rehearse train.py --tf 2.22.0 --with {pin}"]
    assert names(scan(code, pins=[pin])) == names(scan(code, pins=[pin.replace("==", "<=")])) == []
    assert names(scan("try:\n" + "".join(f" {line}\n" for line in code.split("\n")) + "except ImportError: pass")) == []


def test_advice_is_for_the_name_that_was_found(scan):
    code = "from tensorflow_addons.optimizers import LAMB\n" + TF
    unused, linear, other = scan(
        code + "tf.keras.experimental.LinearModel\ntf.keras.layers.experimental.RandomFourierFeatures"
    ).missing
    assert (unused.replacement.startswith("Delete this import"), unused.code) == (True, None)
    assert ("class LinearModel" in linear.code, other.replacement) == (True, None)
    assert "class LAMB" in scan(code + "LAMB()").missing[0].code
