import json
import textwrap

import pytest

import tpucases

TF = "import tensorflow as tf\n"
SCRIPT = TF + "config = tf.estimator.RunConfig()\n"


def notebook(*cells):
    listed = [{"cell_type": "markdown", "source": "tf.Session() is gone"}]
    return json.dumps({"cells": listed + [{"cell_type": "code", "source": cell.splitlines(True)} for cell in cells]})


def names(answer):
    return [one.name for one in answer.missing]


@pytest.fixture
def scan(tmp_path, monkeypatch):
    """Scan train.py with this text. A dict gives several files, of which the first is scanned."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TF_USE_LEGACY_KERAS", raising=False)

    def run(files, *paths, **options):
        files = files if isinstance(files, dict) else {"train.py": files}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
        return tpucases.scan(*(paths or [next(iter(files))]), **options)

    return run
