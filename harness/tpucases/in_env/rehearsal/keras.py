"""Follow Keras's `fit`, `evaluate` and `predict`, on any backend and in Keras 2. They get the user's own arguments.

Each is compiled again with a call in its loops over epochs and steps, so that those can be cut as the user's are.
"""

import ast
import builtins
import functools
import inspect
import itertools
import sys
import time
from typing import Any, Dict, Iterable, Iterator, List, Set, Tuple

from .loops import END_NOT_REACHED, SHORT, Loop, Loops, Turns, passed_on, shapes_of
from .messages import NeverEnds, Shortened, Warned

_NAME = "_tpucases_keras_"
_AHEAD = 2  # batches that TensorFlow may have fetched already
_ALL = 2**62
_STEPS = {"fit": "train_step", "evaluate": "test_step", "predict": "predict_step"}
_STEPS.update({f"{kind}_on_batch": f"{kind}_step" for kind in ("train", "test", "predict")})
_STOPS = {"fit": "stop_training", "evaluate": "stop_evaluating", "predict": "stop_predicting"}


class KerasLoops:
    def __init__(self, loops: Loops) -> None:
        self._loops, self._session = loops, loops.session
        self._known: Dict[Tuple[str, str], Loop] = {}  # by what they loop over, and the user's line
        self._rewritten: Set[Any] = set()
        self._passes: List[_Pass] = []  # of the call that is under way
        setattr(builtins, _NAME, self)

    def follow(self, keras: Any) -> None:
        for name in _STEPS:
            setattr(keras.Model, name, self._in_place_of(getattr(keras.Model, name), name, str(keras.__version__)))

    def _in_place_of(self, real: Any, name: str, version: str) -> Any:
        session = self._session

        @functools.wraps(real)
        def method(model: Any, *arguments: Any, **options: Any) -> Any:
            if real not in self._rewritten and not name.endswith("_on_batch"):
                self._rewritten.add(real)
                _rewrite(inspect.unwrap(real))
            outer, session.keras_step, session.keras_version = session.keras_step, _STEPS[name], version
            outer_passes, self._passes = self._passes, []
            passes = self._passes
            try:
                session.called_keras()
                result = real(model, *arguments, **options)
            finally:
                session.keras_step, self._passes = outer, outer_passes
            stopped = getattr(model, _STOPS.get(name, ""), False)
            if stopped and session.old_values.were_given:
                session.old_values.stopped_fit_at = session.old_values.stopped_fit_at or session.place()
            self._warn_of_early_end(passes[:-1] if stopped else passes)
            return result

        return method

    def _loop(self, kind: str, frame: Any) -> Loop:
        place = self._session.place()
        line = (frame.f_code.co_filename, frame.f_lineno)
        return self._known.setdefault((f"{kind} of {frame.f_code.co_name}", repr(place)), Loop(place, line))

    def epochs(self, items: Iterable[Any]) -> Iterator[Any]:
        frame = sys._getframe(1)
        given = frame.f_locals
        if given["epochs"] - given["initial_epoch"] <= SHORT:
            return iter(items)
        return self._loops.bounded(self._loop("epochs", frame), items, frame)

    def steps(self, items: Iterable[Any]) -> Iterator[Any]:
        frame = sys._getframe(1)
        return self._steps(passed_on(items), self._loop("steps", frame), frame.f_code.co_name, dict(frame.f_locals))

    def _steps(self, items: Iterator[Any], loop: Loop, method: str, given: Dict[str, Any]) -> Iterator[Any]:
        session, turns, each = self._session, Turns(self._loops, loop), _steps_per_execution(given["self"])
        asked = given.get("steps_per_epoch" if method == "fit" else "steps") or 0
        run, is_endless = _Pass(method, loop, max(asked, 0)), not asked and _is_endless(given.get("x"))
        self._passes.append(run)
        for item in items:
            before = session.steps_run
            yield item
            run.done = (item[0] if isinstance(item, tuple) else item) + each
            if session.steps_run == before:  # the model is on the host
                session.called_keras()
            # `predict` runs whole, because the script counts on all its rows.
            if turns.enough() and (method != "predict" or is_endless) and not 0 < run.asked <= run.done:
                if is_endless:
                    session.tell_once(NeverEnds(method, bool(_own_callbacks(given)), loop.place))
                run.loop = turns.loop
                if self._loops.leave(run.loop, f"`{method}`") and not is_endless:
                    yield from self._to_the_end(items, turns, each, int(run.asked - run.done) if run.asked else _ALL)
                # Keras 3 has not counted the batches that were passed over, and reads one more before the next pass.
                if method == "evaluate" and hasattr(given.get("epoch_iterator"), "reset"):
                    given["epoch_iterator"].reset()
                return

    def _to_the_end(self, items: Iterator[Any], turns: Turns, each: int, left: int) -> Iterator[Any]:
        """On to the next batch that is short, but no further than the `left` steps of the epoch would come."""
        item = next(items, None)
        if item is None:
            return
        if isinstance(item, tuple) and inspect.isgenerator(item[-1]):
            last, gave_up = _last_batch(itertools.islice(item[-1], max(left // each, 1)), self._loops)
            yield from [(*item[:-1], iter(last))] if last and turns.may(shapes_of(last)) else ()
        elif self._session.batch_gate is None:
            gave_up = [True]
        else:
            with self._session.batch_gate.passing_over(max(left - (_AHEAD + 1) * each, 0)) as gave_up:
                yield from itertools.chain([item], itertools.islice(items, _AHEAD))
        if gave_up:
            self._session.tell_once(Shortened(END_NOT_REACHED, turns.loop.place))

    def _warn_of_early_end(self, passes: List["_Pass"]) -> None:
        """Made-up records are fewer than the real ones."""
        short = [one for one in passes if one.done < int(one.asked) and not one.loop.is_cut]
        for one in short[:1] if "count" not in self._session.made_up else ():
            text = f"The data ran out after {one.done} of the {one.asked:g} steps that `{one.method}` was to run."
            self._session.tell_once(Warned("data-runs-out", f"{text} Keras goes on with no error.", one.loop.place))


class _Pass:
    """One epoch, evaluation or prediction."""

    def __init__(self, method: str, loop: Loop, asked: float) -> None:
        self.method, self.loop, self.asked, self.done = method, loop, asked, 0


def _last_batch(batches: Iterator[Any], loops: Loops) -> Tuple[List[Any], List[bool]]:
    """Or the first of another shape. The second list says whether the time ran out."""
    give_up, seen, last = loops.end_of_skipping(), set(), []
    for batch in batches:
        last = [batch]
        seen.add(shapes_of(batch))
        if len(seen) > 1:
            break
        if time.process_time() > give_up:
            return last, [True]
    return last, []


def _rewrite(function: Any) -> None:
    lines, first = inspect.getsourcelines(function)
    tree = ast.increment_lineno(ast.parse("class Model:\n" + "".join(lines)), first - 2)
    for loop in [node for node in ast.walk(tree) if isinstance(node, ast.For)]:
        words = {node.id for node in ast.walk(loop.target) if isinstance(node, ast.Name)}
        kind = "steps" if words & {"step", "begin_step"} else "epochs" if "epoch" in words else None
        if kind:
            method = ast.Attribute(ast.Name(_NAME, ast.Load()), kind, ast.Load())
            loop.iter = ast.copy_location(ast.Call(method, [loop.iter], []), loop.iter)
    code = compile(ast.fix_missing_locations(tree), function.__code__.co_filename, "exec", dont_inherit=True)
    for name in ("Model", function.__name__):
        code = next(one for one in code.co_consts if getattr(one, "co_name", "") == name)
    function.__code__ = code


def _steps_per_execution(model: Any) -> int:
    """Keras 2 keeps it in a variable."""
    variable = getattr(model, "_steps_per_execution", None)
    return int(getattr(model, "steps_per_execution", None) or 1 if variable is None else variable.numpy())


def _own_callbacks(given: Dict[str, Any]) -> Iterable[Any]:
    """Those that are not Keras's, any of which might end the job."""
    callbacks = getattr(given.get("callbacks"), "callbacks", ())
    return [one for one in callbacks if "keras." not in type(one).__module__ or "Lambda" in type(one).__name__]


def _is_endless(data: Any) -> bool:
    tf = sys.modules.get("tensorflow")
    return bool(tf and isinstance(data, tf.data.Dataset) and data.cardinality() == tf.data.INFINITE_CARDINALITY)
