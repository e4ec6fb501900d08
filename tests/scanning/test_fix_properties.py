"""What `scan --fix` promises about a file, for any mixture of old code, layout, encoding and line ends."""

import ast
import json
import re
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

import tpucases

HEAD = "import tensorflow as tf\nimport jax\nm = tf.keras.Sequential()\nx = tf.keras.Input((3,))"
# Old and new. `~` is a place for spaces, a line break or a comment, and `^` for any text in a string.
PAIRS = [
    ("tf.log(~'^'~)", "tf.math.log(~'^'~)"),
    ("y = ['^',~jax.tree_map(~f,~jax.tree_leaves(x))]", "y = ['^',~jax.tree.map(~f,~jax.tree.leaves(x))]"),
    ("tf.keras.optimizers.legacy.SGD(~lr=(~1),~name='^')", "tf.keras.optimizers.SGD(~learning_rate=(~1),~name='^')"),
    ("m.fit_generator(~g,~9,~epochs=2~)", "m.fit(~g,~steps_per_epoch=9,~epochs=2~)"),
    ("m.fit('^',~workers=2, y=y~)", "m.fit('^',~y=y~)"),
    ("m.compile('^',~metrics='mae'~)", "m.compile('^',~metrics=['mae']~)"),
    ("tf.keras.backend.concatenate(~[x,~tf.abs(x)]~)", "tf.keras.ops.concatenate(~[x,~tf.keras.ops.abs(x)], axis=-1~)"),
    ("from keras.layers.core import (~Dense~); Dense", "from keras.layers import (~Dense~); Dense"),
    ("from jax import (~tree_map, jit~)", "from jax import (~jit~)"),
    ("print('^', f'{m.optimizer.lr}')", "print('^', f'{m.optimizer.learning_rate}')"),
    *((same, same) for same in ["tf.Session(~'^')", "z = 'tf.log(^)'", "tf.keras.optimizers.legacy.SGD(~decay=1)"]),
]
BLOCKS = [("", ""), ("def f():\n", ""), ("for _ in x:\n", ""), ("class A:\n", "")]
GUARDS = [("try:\n", "\nexcept Exception: pass"), ("if hasattr(tf, 'log'):\n", ""), ("if tf.__version__ < '2':\n", "")]
TEXT = st.text("aé°ß#,()lr= <", max_size=5)
GAP = st.sampled_from(["", " ", "\n  ", "\\\n"]) | TEXT.map(" # {} tf.log\n\t".format)
SETTINGS = settings(max_examples=60, derandomize=True, deadline=None, database=None)


@st.composite
def statements(draw):
    old, new = draw(st.sampled_from(PAIRS))
    while mark := re.search("[~^]", old):
        filling = draw(GAP if mark[0] == "~" else TEXT)
        old, new = old.replace(mark[0], filling, 1), new.replace(mark[0], filling, 1)
    before, after = block = draw(st.sampled_from(BLOCKS + GUARDS))
    before += draw(st.sampled_from([" ", "    ", "\t"])) if before else ""
    comment = draw(st.just("") | TEXT.map("  # {}".format))
    return tuple(before + one + comment + after for one in (old, old if block in GUARDS else new))


def sides(pairs):
    """A guard keeps the word `Dense` from meaning one thing, so that statement comes once."""
    pairs = [
        pair
        for at, pair in enumerate(pairs)
        if "Dense" not in pair[0] or not any("Dense" in one[0] for one in pairs[:at])
    ]
    return zip(*[(HEAD, HEAD), *pairs], strict=True)


def require(name, old, new):
    """It becomes exactly `new`, whole or by the patch, and a second run changes nothing."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_bytes(old)
        path.chmod(0o751)
        if patch := tpucases.scan(path, diff=True).patch:
            command = ["patch", "--binary", "--fuzz=0", "--silent", "--output=-", path]
            assert (
                subprocess.run(command, input=patch.encode(errors="surrogateescape"), capture_output=True).stdout == new
            )
        with path.open("rb") as reader:
            first = tpucases.scan(path, fix=True)
            assert (path.read_bytes(), reader.read()) == (new, old)
        second = tpucases.scan(path, fix=True)
        assert (first.unread, second.fixed, second.missing, path.read_bytes()) == ([], [], first.missing, new)
        assert (list(Path(folder).iterdir()), path.stat().st_mode & 0o777) == ([path], 0o751)


@SETTINGS
@given(
    st.lists(statements(), min_size=1, max_size=5),
    st.sampled_from(["utf-8", "utf-8-sig", "latin-1"]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["", "\n", "\n\x0c\n"]),
)
def test_only_the_rewrites_change_in_a_script(pairs, encoding, line_end, last):
    cookie = "# coding: latin-1\n" * (encoding == "latin-1")
    old, new = ((cookie + "\n".join(side) + last).replace("\n", line_end).encode(encoding) for side in sides(pairs))
    require("train.py", old, new)
    assert ast.parse(new.replace(line_end.encode(), b"\n"))


@SETTINGS
@given(
    st.lists(statements(), min_size=1, max_size=5),
    st.sampled_from([None, 1, "\t"]),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from(["", "%%time\n", "!ls tf.log\n"]),
    st.tuples(st.booleans(), st.booleans()),
)
def test_only_the_rewrites_change_in_a_notebook(pairs, indent, line_end, magic, flags):
    as_lines, in_ascii = flags
    old_cells, new_cells = sides(pairs)

    def saved(cells):
        def source(text):
            return (magic + text + " # 🙂").splitlines(True) if as_lines else magic + text

        listed = [
            {"cell_type": "code", "outputs": [{"text": source(old), "time": 1.50}], "source": source(text)}
            for old, text in zip(old_cells, cells, strict=True)
        ]
        notebook = {"cells": [{"cell_type": "markdown", "source": "tf.log"}, *listed]}
        text = json.dumps(notebook, indent=indent, ensure_ascii=in_ascii)
        return text.replace("1.5", "1.50e0").replace("<'", "\\u003c'").replace("\n", line_end).encode()

    require("train.ipynb", saved(old_cells), saved(new_cells))
