"""Error while reading resource variable .../moving_variance from Container: localhost

Cause: in graph mode a variable's value belongs to one session. The model was built and its weights were loaded in
one session, and `predict` runs in another, as happens in a web server's thread. The error names whichever variable
is read first, and batch normalisation has no special part in it. From TensorFlow 2.9 it says `Could not find variable`,
and tensorflow-tpu, which reads variables in groups, says that they `were found uninitialized`.

Fix: keep the session in which the weights were loaded, and predict in it. Do not run the initializer in the new
session: that hides the error, and the model then predicts with untrained weights.

Held up: the report's fix changed the session, and the session is what decides.

Did not hold: that fix also set `allow_growth`. On a CPU the option makes no difference either way.
"""

import numpy as np
import tensorflow as tf

RAISES = ["FailedPreconditionError"]
MATCH = r"((Error while reading resource|Could not find) variable|uninitialized:) block14_sepconv2_bn_5/moving_variance"

v1 = tf.compat.v1


def load_model(keras):
    v1.disable_eager_execution()
    images = v1.placeholder(tf.float32, [None, 2])
    layer = keras.layers.BatchNormalization(epsilon=1.0, name="block14_sepconv2_bn_5")
    output = layer(images, training=False)
    session = v1.Session()
    session.run(v1.global_variables_initializer())
    session.run(layer.moving_variance.assign([3.0, 15.0]))
    return session, layer, lambda session: session.run(output, {images: [[8.0, 8.0]]})


def another_session(layer):
    session = v1.Session()
    # With the other three in place, the error names the report's variable on every run.
    session.run(v1.variables_initializer([layer.gamma, layer.beta, layer.moving_mean]))
    return session


def broken(rig):
    _, layer, predict = load_model(rig.keras2)
    session = another_session(layer)
    np.testing.assert_allclose(predict(session), [[4.0, 2.0]], rtol=1e-5)


def fixed(rig):
    session, _, predict = load_model(rig.keras2)
    np.testing.assert_allclose(predict(session), [[4.0, 2.0]], rtol=1e-5)


SOURCES = ["https://github.com/tensorflow/tensorflow/issues/29896"]
STAGES = ["run"]
WORDINGS = [
    r"Error while reading resource variable \S{1,300} from Container",
    r"Could not find variable \S{1,300} This could mean that the variable has been deleted",
    r"In ReadVariables?Op the following variables were found uninitialized",
    r"Attempting to use uninitialized value",
    r"Resource (localhost|worker|tpu_worker)/\S{1,300}/(N10tensorflow3VarE|class tensorflow::Var) does not exist",
    r"Container localhost does not exist\. \(Could not find resource: ?localhost/\S{1,300}/\w",
]
RELATED = ["context_id", "model_outside_scope"]
