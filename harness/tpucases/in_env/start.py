"""`python start.py MODULE ARG...` calls that child module's `main`, in a Python where tpucases is not installed."""

import importlib
import importlib.util
import os
import sys


def main() -> None:
    here = os.path.dirname(os.path.abspath(__file__))
    # Our module names must not shadow the environment's.
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != here]
    spec = importlib.util.spec_from_file_location("tpucases_in_env", os.path.join(here, "__init__.py"))
    assert spec is not None
    sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    importlib.import_module("tpucases_in_env." + sys.argv[1]).main(*sys.argv[2:])


if __name__ == "__main__":
    main()
