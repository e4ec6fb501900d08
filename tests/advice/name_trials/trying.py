"""What the trials share. A trial is one function that runs twice: with the old name, and with the advice's own text.

It runs inside the environment under test, so it is written for Python 3.7.
"""

import importlib
import json
import os
import pickle
import re
import sys
import tempfile
import traceback

import numpy as np

TRIALS = {}


def compared(release):
    """What the trial returns must be the same on that old release and on the default one."""

    def register(trial):
        TRIALS[trial.__name__] = trial, release
        return trial

    return register


only_run = compared(None)


def find(name):
    parts = name.split(".")
    found = importlib.import_module(parts[0])
    for end, part in enumerate(parts[1:], 2):
        found = getattr(found, part) if hasattr(found, part) else importlib.import_module(".".join(parts[:end]))
    return found


class Use:
    """Evaluates the old name on an old release, and on the default one a backticked part of what users are shown."""

    def __init__(self, entry, is_old, modules):
        self.name, self.shown, self.is_old, self.modules = entry["name"], entry["shown"], is_old, modules
        self.members, self.used, self.pasted = list(self.shown), set(), {}
        code = self.shown[self.members[0]]["code"]
        if code and not is_old:
            # AutoGraph reads a function's source from its file.
            with open("pasted_{}.py".format(entry["key"]), "w") as file:
                file.write(code)
            exec(compile(code, os.path.abspath(file.name), "exec"), self.pasted)

    def source(self, member="", old=None, part=0):
        self.used.add((member, part))
        if self.is_old:
            return (self.name if old is None else old).replace("$", member)
        return re.findall("`(.*?)`", self.shown[member]["text"])[part]

    def __call__(self, member="", old=None, part=0, within="{}", **variables):
        """`old` is written where the bare old name will not do. `within` surrounds either side's text."""
        return eval(within.format(self.source(member, old, part)), {**self.modules, **self.pasted, **variables})

    def require_all_used(self):
        for member, shown in self.shown.items():
            assert (member, 0) in self.used, f"The trial does not run the advice for {member!r}"
            if not self.is_old:
                for name in shown["needs"]:
                    find(name)
                for name in re.findall(r"`((?:tf|jax)(?:\.\w+)+)", shown["text"]):
                    find(re.sub("^tf", "tensorflow", name))


def leaves(value, path=""):
    if isinstance(value, (dict, list, tuple)):
        pairs = value.items() if isinstance(value, dict) else enumerate(value)
        return {key: leaf for name, one in pairs for key, leaf in leaves(one, f"{path}/{name}").items()}
    # As lists, since one NumPy cannot read the pickles of another.
    return {path: np.asarray(value.numpy() if hasattr(value, "numpy") else value).tolist()}


def main(modules):
    release, given, answer = sys.argv[1:]
    with open(given) as file:
        entries = json.load(file)
    results = {}
    for key, (trial, old_release) in TRIALS.items():
        if key in entries and release in ("default", old_release):
            os.chdir(tempfile.mkdtemp(dir=os.path.dirname(answer)))
            try:
                use = Use(entries[key], release != "default", modules)
                values = trial(use)
                use.require_all_used()
                results[key] = {} if values is None else leaves(values)
            except Exception:
                results[key] = traceback.format_exc()
    with open(answer, "wb") as file:
        pickle.dump(results, file, protocol=4)
