"""A case as a user of release 1 could write it

Cause: the sum is compared with another number.

Fix: compare it with the right one.
"""

import tensorflow as tf

SOURCES = ["https://example.org/report"]
SYMPTOM = "wrong-value"
MATCH = r"expected 5"
TIMEOUT = 200
NEEDS = ["linux", "keras2", "numpy>=1"]
ENV = {"GRPC_FAIL_FAST": "true"}
WORDINGS = [r"(?#common, fallback)a wrong sum"]
RELATED = ["context_id"]
WITH_COMPILER = False


def broken(rig):
    assert rig.strategy(replicas=2).num_replicas_in_sync == 2
    total = rig.run(lambda x: tf.distribute.get_replica_context().all_reduce("SUM", 1 * x), tf.constant(1.0))
    rig.compare(actual=rig.compile(function=lambda x: 2 * x)(total), expected=5.0, tolerance=1e-3)


def fixed(rig):
    worker = rig.start_worker(env={}, cwd=str(rig.tmp), can_dial_back=True)
    rig.deadline(seconds=100)
    rig.suspend(seconds=0.01)
    assert rig.python(code="import os; print(os.environ['A'])", env={"A": "b"}) == "b"
    assert rig.keras2.__version__.startswith("2.")
    worker.restart()
    worker.connect(keep_alive_seconds=None)
    assert worker.address.startswith("127.0.0.1:")
    assert worker.strategy().extended.worker_devices == (worker.device,)
    rig.compare(tf.constant(2.0) * 2, 4.0)
    worker.freeze()
    worker.kill()
