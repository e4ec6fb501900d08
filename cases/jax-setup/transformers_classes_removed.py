"""cannot import name 'TFAutoModel' or 'FlaxBertModel' from 'transformers'

Cause: Transformers 5 has models for PyTorch alone. Its `TF*` and `Flax*` classes are gone, and so are
`create_optimizer` and `return_tensors="tf"`. diffusers dropped its `Flax*` classes in 0.40. An install with no pin
brings these releases.

Fix: install `"transformers<5"`, or `"diffusers<0.40"`, and restart the notebook. If the script only imports the class,
delete the import. Tokenizers still work in Transformers 5, with `return_tensors="np"`.

Fix in TensorFlow: install `"transformers<5"`, and restart the notebook. Its classes are Keras 2 models, so from
TensorFlow 2.16 on, install `tf-keras` too, and set `TF_USE_LEGACY_KERAS=1` before the first import. If the script only
imports the class, delete the import.

Tell apart: Transformers 4 gives the same message for a class that it never had, so look at the installed version.
"""

import sys

import numpy as np

FRAMEWORK = "jax"
RAISES = ["ImportError"]
MATCH = r"cannot import name 'FlaxBertModel' from 'transformers'"
NEEDS = ["flax"]

TINY = {"vocab_size": 16, "hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "num_hidden_layers": 1}
TOKENS = np.arange(8).reshape(2, 4)


def broken(rig):
    sys.path.insert(0, rig.transformers_5)
    from transformers import BertConfig, FlaxBertModel  # pip install transformers

    model = FlaxBertModel(BertConfig(**TINY))
    states = rig.compile(lambda tokens: model(tokens).last_hidden_state)(TOKENS)
    rig.compare(np.std(states, axis=-1), np.ones((2, 4)), tolerance=1e-3)  # BERT ends with a layer norm


def fixed(rig):
    sys.path.insert(0, rig.transformers_4)
    from transformers import BertConfig, FlaxBertModel  # pip install "transformers<5"

    model = FlaxBertModel(BertConfig(**TINY))
    states = rig.compile(lambda tokens: model(tokens).last_hidden_state)(TOKENS)
    rig.compare(np.std(states, axis=-1), np.ones((2, 4)), tolerance=1e-3)  # BERT ends with a layer norm


SOURCES = [
    "https://github.com/tenstorrent/tt-xla/pull/3371",
    "https://github.com/AI-Hypercomputer/maxdiffusion/pull/461",
    "https://github.com/huggingface/transformers/issues/12627",
]
STAGES = ["install"]
WORDINGS = [
    r"cannot import name '((TF|Flax)[A-Z]\w+|(TF|FLAX)_MODEL\w+)' from 'transformers\b",
    r"cannot import name '(create_optimizer|is_tf_available)' from 'transformers\b",
    r"module transformers has no attribute (TF|Flax)[A-Z]",
    r"No module named 'transformers\.([\w.]{0,80}modeling_(tf|flax)_|keras_callbacks)",
    r"\b(tf|jax) is not a valid TensorType, please select one of",
    r"cannot import name 'Flax[A-Z]\w+' from 'diffusers\b",
    r"module diffusers has no attribute Flax[A-Z]",
    r"No module named 'diffusers\.[\w.]{1,80}_flax",
]
SIGNS = ["dropped-class"]
