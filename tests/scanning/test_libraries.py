"""The TensorFlow and Flax names that Transformers and diffusers have dropped."""

import pytest
from packaging.version import Version

from tpucases.scanning.releases.libraries import LIBRARIES, dropped

VERSIONS = {"transformers": ("4.57.6", "5.0.0"), "diffusers": ("0.39.0", "0.40.0")}


def test_each_library_is_tested():
    assert set(VERSIONS) == set(LIBRARIES)


@pytest.mark.parametrize(
    ("name", "first_gone"),
    [
        ("transformers.TFAutoModel", "TFAutoModel"),
        ("transformers.TFBertModel.from_pretrained", "TFBertModel"),
        ("transformers.FlaxT5ForConditionalGeneration", "FlaxT5ForConditionalGeneration"),
        ("transformers.TF_MODEL_MAPPING", "TF_MODEL_MAPPING"),
        ("transformers.create_optimizer", "create_optimizer"),
        ("transformers.AdamWeightDecay", "AdamWeightDecay"),
        ("transformers.WarmUp", "WarmUp"),
        ("transformers.is_tf_available", "is_tf_available"),
        ("transformers.utils.is_flax_available", "is_flax_available"),
        ("transformers.modeling_tf_utils.get_initializer", "modeling_tf_utils"),
        ("transformers.keras_callbacks", "keras_callbacks"),
        ("transformers.models.bert.TFBertModel", "TFBertModel"),
        ("transformers.models.bert.modeling_tf_bert.TFBertMainLayer", "modeling_tf_bert"),
        ("transformers.models.bert.modeling_flax_bert", "modeling_flax_bert"),
        ("transformers.models.deprecated.transfo_xl.TFTransfoXLModel", "transfo_xl"),
        ("diffusers.FlaxAutoencoderKL", "FlaxAutoencoderKL"),
        ("diffusers.FlaxStableDiffusionPipeline", "FlaxStableDiffusionPipeline"),
        ("diffusers.models.FlaxAutoencoderKL", "FlaxAutoencoderKL"),
        ("diffusers.models.vae_flax.FlaxDecoder", "vae_flax"),
    ],
)
def test_a_dropped_name(name, first_gone):
    parts = tuple(name.split("."))
    found = dropped(parts)
    assert parts[found.at] == first_gone
    assert (found.last_version, found.gone_in) == VERSIONS[parts[0]]
    assert Version(found.newest) > Version(found.gone_in)


@pytest.mark.parametrize(
    "name",
    [
        "transformers",
        "transformers.AutoTokenizer.from_pretrained",
        "transformers.BertModel",
        "transformers.Trainer.create_optimizer",
        "transformers.models.bert.modeling_bert",
        "transformers.utils.logging",
        "transformers.TFNeverWasModel",
        "diffusers.AutoencoderKL",
        "diffusers.models",
        "other.TFAutoModel",
    ],
)
def test_any_other_name(name):
    assert dropped(tuple(name.split("."))) is None
