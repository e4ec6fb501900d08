"""A case's fix as a program that a user can paste: the framework's own calls take the place of the rig's."""

import ast
import functools
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..cutting.pieces import IMPORTS, Edit, Piece, Text, globals_read, names_defined, names_read, needed
from .case import Case, marked_diff


class _Replacement(NamedTuple):
    text: str  # takes the place of `rig.NAME`
    needs: tuple[str, ...] = ()  # imports and definitions
    takes_arguments: bool = True


# Statements that call these only provoke the failure, or stand for an install, so they are left out.
_STAGING = frozenset({"deadline", "suspend", "transformers_4", "transformers_5"})
_WORKER_STAGING = frozenset({"kill", "freeze", "restart"})

_TF, _JAX = "import tensorflow as tf", "import jax"
_COMPARE = """def compare(actual, expected, tolerance=1e-5):
    if np.asarray(expected).dtype.kind in "biufc":
        np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
    else:
        np.testing.assert_array_equal(actual, expected)"""
_PYTHON = """def run_python(code, env=None):
    env = {**os.environ, **(env or {})}
    return subprocess.check_output([sys.executable, "-c", code], env=env, text=True).strip()"""
_STRATEGY = """@functools.lru_cache(maxsize=1)
def tpu_strategy():
    if not tf.config.list_logical_devices("TPU"):
        return tf.distribute.MirroredStrategy()  # only so that this can be tried without a TPU
    resolver = tf.distribute.cluster_resolver.TPUClusterResolver(tpu="local")
    tf.tpu.experimental.initialize_tpu_system(resolver)
    return tf.distribute.TPUStrategy(resolver)"""
_RUN = """def run_step(step, *arguments):
    strategy = tpu_strategy()

    @tf.function
    def on_all_cores():
        return strategy.run(step, args=arguments)

    return strategy.experimental_local_results(on_all_cores())[0]"""
_WORKER = """class RemoteTpu:
    device = "/job:worker/replica:0/task:0/device:CPU:0"

    def connect(self, **_):
        self.resolver = tf.distribute.cluster_resolver.TPUClusterResolver()  # reads TPU_NAME
        tf.config.experimental_connect_to_cluster(self.resolver)
        tf.tpu.experimental.initialize_tpu_system(self.resolver)

    def strategy(self):
        return tf.distribute.TPUStrategy(self.resolver)"""

_ANY = {
    "compare": _Replacement("compare", ("import numpy as np", _COMPARE)),
    "python": _Replacement("run_python", ("import os", "import subprocess", "import sys", _PYTHON)),
    "tmp": _Replacement("Path.cwd()", ("from pathlib import Path",)),
}
_REPLACEMENTS = {
    "tensorflow": {
        **_ANY,
        "compile": _Replacement("tf.function(jit_compile=True)", (_TF,)),
        "strategy": _Replacement("tpu_strategy", ("import functools", _TF, _STRATEGY), takes_arguments=False),
        "run": _Replacement("run_step", ("import functools", _TF, _STRATEGY, _RUN)),
        "start_worker": _Replacement("RemoteTpu", (_TF, _WORKER), takes_arguments=False),
        "keras2": _Replacement("tf_keras", ("import tf_keras  # up to TensorFlow 2.15, this is tf.keras",)),
    },
    "jax": {
        **_ANY,
        "compile": _Replacement("jax.jit", (_JAX,)),
        "devices": _Replacement("jax.devices", (_JAX,)),
        "mesh": _Replacement(
            "mesh_of_all", (_JAX, 'def mesh_of_all():\n    return jax.sharding.Mesh(jax.devices(), "data")')
        ),
        "run": _Replacement(
            "run_step", (_JAX, "def run_step(step, *arguments):\n    return jax.jit(step)(*arguments)")
        ),
    },
}
# On a slice, `rig.hosts(job)` is `job()` in a script that every host runs, and only a bucket is shared as `rig.tmp` is.
_SHARED = """def shared_folder():
    return epath.Path(os.environ["SHARED_FOLDER"])  # one that all hosts reach, such as gs://BUCKET/run"""
_ON_HOSTS = {"tmp": _Replacement("shared_folder()", ("import os", "from etils import epath", _SHARED))}


class Pasteable(NamedTuple):
    code: str  # the imports and definitions that `fixed` uses, then its body
    diff: tuple[str, ...]  # as `Case.diff`, in the same words as `code`

    @property
    def change(self) -> tuple[str, ...]:
        """The lines of `diff` that differ."""
        return tuple(line for line in self.diff if line[0] != " " and line[1:].strip())


@functools.lru_cache(maxsize=1024)
def pasteable(case: Case) -> Pasteable | None:
    """None if the case has no code, or if its fix uses the rig in a way that has no replacement outside it."""
    if case.documented_only:
        return None
    replacements = {**_REPLACEMENTS.get(case.framework, {}), **(_ON_HOSTS if "hosts" in case.rig_calls else {})}
    rigs = set(case.rig_names)
    source = _without_rig(case.source, rigs, replacements, "start_worker" in case.rig_calls)
    text = Text(source)
    checks = {node.name: node for node in text.tree.body if isinstance(node, ast.FunctionDef)}
    statements = [node for node in text.tree.body[1:] if node is not checks["fixed"]]
    pieces = [Piece(node, names_defined(node), globals_read(node)) for node in statements]
    kept = [piece.node for piece in needed(pieces, globals_read(checks["fixed"]))]
    names = set().union(*map(names_read, [*kept, checks["fixed"]]))
    if names & rigs:
        return None
    needs = [need for one in replacements.values() if re.split(r"\W", one.text)[0] in names for need in one.needs]
    imports = [text.lines_of(node) for node in kept if isinstance(node, IMPORTS)]
    imports += [need for need in needs if need.startswith(("import ", "from "))]
    others = [node for node in kept if not isinstance(node, IMPORTS)]
    after = text.body_of(checks["fixed"])
    before = text.body_of(checks["broken"]) if "broken" in case.code else after
    # Keras takes TensorFlow unless it is told otherwise, as a check is.
    on_jax = case.framework == "jax" and any(re.match(r"(import|from) keras", line) for line in imports)
    env = {"KERAS_BACKEND": "jax", **case.env} if on_jax else case.env
    parts = [
        f"import os\n\nos.environ.update({env!r})" if env else "",
        "\n".join(dict.fromkeys(imports)),
        *(need for need in dict.fromkeys(needs) if need not in imports),
        *(
            ("\n" if is_constant else "\n\n").join(text.lines_of(node) for node in nodes)
            for is_constant, nodes in itertools.groupby(others, lambda node: isinstance(node, ast.Assign))
        ),
        after if _stands_alone(after) else f"{text.lines_of(checks['fixed'])}\n\nfixed()",
    ]
    return Pasteable("\n\n".join(filter(None, parts)), tuple(marked_diff(before, after)))


def _without_rig(source: str, rigs: set[str], replacements: dict[str, _Replacement], has_worker: bool) -> str:
    file = Text(source)
    data, span = file.data, file.span

    def of_rig(node: ast.AST) -> str:
        is_rig = isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and node.value.id in rigs
        return node.attr if isinstance(node, ast.Attribute) and is_rig else ""

    def stages(node: ast.AST) -> bool:
        return isinstance(node, ast.Expr) and any(
            of_rig(part) in _STAGING
            or (has_worker and isinstance(part, ast.Attribute) and part.attr in _WORKER_STAGING)
            for part in ast.walk(node)
        )

    def handed_on(rig: ast.expr | ast.arg) -> Edit:
        start, end = span(rig)
        comma = re.match(rb"\s*,\s*", data[end : end + 200])
        return (start, end + comma.end(), "") if comma else (len(data[:start].rstrip(b", ")), end, "")

    def edits(node: ast.AST) -> Iterator[Edit]:
        match node:
            case ast.Expr() if stages(node):
                yield *span(node), "pass  # staged"
                return
            case ast.Call(args=[ast.Name(id=job), *_]) if of_rig(node.func) == "hosts":
                yield *span(node), f"{job}()"
                return
            case ast.Call() if (one := replacements.get(of_rig(node.func))) and not one.takes_arguments:
                yield *span(node), f"{one.text}()"
                return
            case ast.Attribute() if of_rig(node) in replacements:
                yield *span(node), replacements[node.attr].text
            case ast.arg() if node.arg in rigs:
                yield handed_on(node)
            case ast.Call():
                yield from (handed_on(one) for one in node.args if isinstance(one, ast.Name) and one.id in rigs)
        for child in ast.iter_child_nodes(node):
            yield from edits(child)

    # A block keeps its `pass` only if nothing else is in it.
    text = re.sub(r"(?<!:)\n *pass  # staged.*", "", file.edited(edits(file.tree)))
    return re.sub(r"pass  # staged.*(?:\n +(?=\S))?", lambda found: _pass_unless_followed(text, found), text)


def _pass_unless_followed(text: str, found: re.Match[str]) -> str:
    indent = found.start() - text.rfind("\n", 0, found.start()) - 1
    _, line_end, following = found[0].partition("\n")
    return "" if line_end and len(following) == indent else f"pass{line_end}{following}"


def _stands_alone(body: str) -> bool:
    """Not if it has a `return` or a `nonlocal`."""
    try:
        compile(body, "fixed", "exec")
    except SyntaxError:
        return False
    return True
