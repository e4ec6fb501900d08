"""A rehearsal names a stand-in or another release only where it can be the cause of the script's error."""

import sys

import pytest

from tpucases.frameworks import JAX

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="a rehearsal needs Linux")]
ON_JAX = {"jax": JAX.releases.default}
MNIST = """
import os
os.environ["KERAS_BACKEND"] = "jax"
import jax, keras, numpy as np
(x, y), _ = keras.datasets.mnist.load_data()
"""


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("np.array(jax.devices()).reshape(3, 3)", "fails"),
        ("x.no_such_method()", "fails"),
        ("assert y.max() > 99", "unknown"),
        ("keras.applications.MobileNet(alpha=0.25).compile(metrics=keras.metrics.AUC())", "fails"),
    ],
)
def test_a_stand_in_is_named_only_where_it_can_be_the_cause(rehearse, line, verdict):
    answer, _ = rehearse(MNIST + line, stand_in=True, **ON_JAX)
    assert (answer.verdict, "stand-in" in (answer.reason or "")) == (verdict, verdict == "unknown"), answer


def test_made_up_data_is_not_blamed_for_a_setting_that_a_library_refuses(rehearse):
    line = "import orbax.checkpoint as ocp\nocp.PyTreeCheckpointer().save('relative', {'y': y})"
    answer, _ = rehearse(MNIST + line, stand_in=True, **ON_JAX)
    assert answer.verdict == "fails" and "should be absolute" in answer.findings[0].message, answer


@pytest.mark.parametrize(("name", "is_old"), [("", True), ("'local'", False)])
def test_an_old_script_that_keras_3_refuses_is_pointed_to_keras_2(rehearse, monkeypatch, name, is_old):
    monkeypatch.delenv("TPU_NAME", raising=False)
    code = f"""
        import tensorflow as tf
        tf.distribute.cluster_resolver.TPUClusterResolver.connect({name})
        tf.keras.losses.MeanSquaredError(reduction="auto")  # of which no case and no scan knows
    """
    answer, _ = rehearse(code)
    assert (answer.verdict, answer.go_on and answer.go_on.is_sure) == ("fails", False if is_old else None), answer
    assert ("--tf 2.15.1" in repr(answer)) == is_old


@pytest.mark.parametrize(
    ("line", "version"),
    [
        ("jax.jit(lambda x, i: x[i])(*[jax.device_put(np.arange(8), rows)] * 2)", "0.6.2"),
        ("import jax.tools.colab_tpu\njax.tools.colab_tpu.setup_tpu()", None),  # which only raises, where it exists
    ],
)
def test_a_release_is_named_only_if_the_script_can_go_on_there(rehearse, line, version):
    rows = "jax.sharding.NamedSharding(jax.make_mesh((8,), ('d',)), jax.sharding.PartitionSpec('d'))"
    answer, _ = rehearse(f"import jax, numpy as np\nrows = {rows}\n{line}", **ON_JAX)
    assert (answer.verdict, answer.go_on and answer.go_on.version) == ("fails", version), answer
