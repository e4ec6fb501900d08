"""How a notebook's magics are read, for `scan` and `rehearse` alike."""

import ast
import json
import time

import pytest
from IPython.core.inputtransformer2 import TransformerManager

from tpucases.base.notebooks import as_python, code_cells, written_file


@pytest.mark.parametrize(
    "cell",
    [
        "!pip install 'a b' \"c\"  # why\n%matplotlib inline\n%pwd",
        "!echo it's (open\n!!ls",
        "for name in names:\n    !cp {name} out\n    found, more = !ls $name",
        "paths['a'] = !ls\nhere = %pwd",
        "x = (7\n     % 2\n     != 0)\n!ls",
        "x = 7 \\\n  % 2\n!ls",
        'text = """\n!no command\n%nor this\n"""\n!ls',
        "text = 'a \\\n!b'  # it's (\n!ls",
        "print('a = %s' % '\\\\', '\\'(')\n!ls",
        "\n%%bash -e\n!ls\n% 2",
        "%%writefile a.py\nx = 1\n",
        "!ls\nlen?",
        "  !ls\n  x = 1",
        ">>> x = 1\n>>> y = 2",
        "env = 1",
    ],
)
def test_a_cell_means_what_it_does_to_ipython(cell):
    assert ast.dump(ast.parse(as_python(cell))) == ast.dump(ast.parse(TransformerManager().transform_cell(cell)))


@pytest.mark.parametrize(
    "cell",
    [
        "\n\n!pip install \\\n  a \\\n  b\nstep()",
        "%time step()",
        "%timeit -n 3 -r2 -q step()",
        "if True:\n    %prun -s cumulative step()",
        "%time for _ in [1]: step()",
        "result = %time step()",
        "%time !ls\nstep()",
        "\nlen?\nstep()",
    ],
)
def test_code_keeps_its_line_and_its_column(cell):
    (name,) = [node for node in ast.walk(ast.parse(as_python(cell))) if getattr(node, "id", "") == "step"]
    assert cell.split("\n")[name.lineno - 1][name.col_offset :] == "step()"


@pytest.mark.parametrize("top", ["%%time\n", "%%capture out\n%%time\n", "\n%%time\r\n\r\n%%prun -q\r\n"])
def test_magics_that_wrap_a_cell_leave_its_code_on_its_line(top):
    text = json.dumps({"cells": [{"cell_type": "code", "source": top + "step()"}]})
    assert as_python(code_cells(text, "a.ipynb")[1]) == "\n" * top.count("\n") + "step()"


def test_a_command_alone_in_its_cell_needs_no_sign():
    assert as_python("pip install a\n") == as_python("%pip install a\n")


def test_the_file_that_a_cell_writes():
    assert written_file("\n%%writefile -a 'src/a.py'\nx = 1") == ("src/a.py", "\n\nx = 1")
    assert [written_file(cell) for cell in ("%%writefile\nx", "%%bash a.py\nx", "x = 1")] == [None] * 3


@pytest.mark.parametrize("piece", [" ", "a ", "a[", "'", '"""\\', "\\", "(", "!a\\\n", "!a\n", "%time ", "a?\n", "\n"])
def test_a_long_cell_is_read_in_linear_time(piece):
    started = time.process_time()
    as_python(piece * 50_000)
    assert time.process_time() - started < 2
