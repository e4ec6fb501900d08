"""Each rule in rules.py runs in a check of its own, so that this process never imports TensorFlow."""

import re
from pathlib import Path

import pytest

RULES = Path(__file__).with_name("rules.py")


@pytest.mark.parametrize("name", re.findall(r"^def (\w+)\(rig\)", RULES.read_text(), re.MULTILINE))
def test_rule(check, name):
    outcome = check(f"import runpy; runpy.run_path({str(RULES)!r})[{name!r}](rig)", "fixed", "TIMEOUT = 600")
    assert outcome.verdict == "works", outcome.observation.traceback
