"""`check train.py:build` runs only the part of the file that `build` needs."""

import os
import textwrap

import pytest

from tpucases import TpucasesError, check
from tpucases.cutting.factory import source_for
from tpucases.model_check.request import ModelRequest, model_for


def built(source, **given):
    source = textwrap.dedent(source)
    cut = source_for(source, "build")
    assert cut.count("\n") == source.count("\n")
    exec(cut, given)
    return given["build"]()


def test_training_at_the_top_level_is_left_out():
    source = """
        import contextlib
        try:
            import absent
        except ImportError:
            WIDTH = 4
        sizes = []
        for factor in (1, 2):
            sizes.append(WIDTH * factor)

        def build():
            model = [*sizes, name]
            return model

        with contextlib.nullcontext():
            name = "last"
            model = build()
            model.fit()
        for epoch in range(10**9):
            loss = 1 / 0
        sizes.save("over the real one")
        contextlib.remove("the last run")
    """
    assert built(source) == [4, 8, "last"]


def test_settings_stay(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    source = """
        import os
        first = "1"
        os.environ["FIRST"] = first
        os.environ.setdefault("SECOND", "2")
        @register
        class Layer: ...
        def build(): ...
    """
    registered = []
    built(source, register=registered.append)
    assert (os.environ["FIRST"], os.environ["SECOND"], len(registered)) == ("1", "2", 1)


def test_a_scaler_is_fitted_and_a_model_is_not():
    source = """
        class Scaler:
            def fit(self):
                return "fitted"
        class Model:
            train_step = None
            def fit(self):
                1 / 0
        scaler, model = Scaler(), Model()
        scaler = scaler.fit()
        if True: model = model.fit()
        def build():
            return scaler, type(model).__name__
    """
    assert built(source) == ("fitted", "Model")


def test_a_with_that_stays_keeps_what_uses_its_file(tmp_path):
    source = """
        with open(folder / "words", "w") as file:
            name = file.name
            file.write("cat")
            1 / 0
        with open(folder / "log", "w") as log:
            log.write("unneeded")
        def build():
            with open(name) as words:
                return words.read()
    """
    assert built(source, folder=tmp_path) == "cat"
    assert not (tmp_path / "log").exists()


def test_a_while_stays_whole():
    source = """
        size, left = 1, 3
        while True:
            size *= 2
            left -= 1
            if not left:
                break
        def build():
            return size
    """
    assert built(source) == 8


def test_an_inner_functions_parameter_hides_no_name_of_the_file():
    assert built("width = 2\ndef build():\n    return (lambda width: width + 1)(width)\n") == 3


def test_any_layout_stays_valid_and_keeps_its_line_numbers():
    source = '''
        """A docstring."""
        from __future__ import annotations
        import sys
        métres = 1 / 0; print(
            métres
        ); size = 3
        @(
            absent
        )
        def unneeded(): ...
        if size:
            size += 1
        elif absent:
            print(1 / 0)
        def build():
            return size, sys._getframe().f_lineno
    '''
    assert built(source) == (4, 17)


@pytest.mark.parametrize("source", ["from models import build", "from models import *", "build = lambda: 1"])
def test_a_function_need_not_be_a_def(source):
    assert source_for(source, "build") == source


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "said"), [("def make(): ...", "train.py has no function 'build'"), ("def build(:", "SyntaxError")]
)
def test_what_is_refused(tmp_path, source, said):
    (tmp_path / "train.py").write_text(source)
    with pytest.raises(TpucasesError, match=said):
        check(f"{tmp_path}/train.py:build")


@pytest.mark.slow
def test_a_file_may_be_written_for_a_newer_python_than_the_harnesss(tmp_path):
    """JAX's environment has Python 3.12."""
    (tmp_path / "train.py").write_text(
        "import jax, numpy\ndef build[T](): return lambda w, x: w + x.sum(), 1.0, numpy.ones([1, 2])\nloss = 1 / 0"
    )
    assert check(f"{tmp_path}/train.py:build").verdict == "traced"


@pytest.mark.parametrize(("start", "encoding"), [("", "utf-8-sig"), ("# coding: latin-1", "latin-1")])
def test_the_file_is_decoded_as_python_would(tmp_path, start, encoding):
    (tmp_path / "train.py").write_bytes(f"{start}\r\ndef build():\r\n    return 'caf\xe9'\r\n".encode(encoding))
    exec(model_for(f"{tmp_path}/train.py:build", ModelRequest()).source, names := {})
    assert names["build"]() == "caf\xe9"
