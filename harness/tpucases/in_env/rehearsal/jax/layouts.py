"""Warn of a key in a Keras layout map that matches no weight. Keras then copies the weight to every core."""

from typing import Any, Dict, List, NamedTuple, Optional, Set, Tuple

from ..messages import Place, ScriptEnded, Warned
from ..patching import asked_by_user, replace
from ..session import Session


class _Use(NamedTuple):
    """Of a map, by one `ModelParallel`."""

    distribution: Any  # kept, so that its id stays its own
    layouts: Any
    place: Optional[Place]
    weights: List[str]  # the paths that Keras has looked up
    outputs: List[str]


def watch_layouts(keras: Any, session: Session) -> None:
    if not hasattr(keras, "distribution"):  # Keras 2
        return
    layout_map, parallel = keras.distribution.LayoutMap, keras.distribution.ModelParallel
    written: Dict[str, Optional[Place]] = {}  # the keys that the script has set itself
    uses: Dict[int, _Use] = {}

    def set_key(real: Any, layouts: Any, key: str, layout: Any) -> None:
        real(layouts, key, layout)
        if asked_by_user():
            written[key] = session.place()

    def start(real: Any, distribution: Any, *arguments: Any, **options: Any) -> None:
        real(distribution, *arguments, **options)
        for given in (*arguments, *options.values()):
            if isinstance(given, layout_map):
                uses[id(distribution)] = _Use(distribution, given, session.place(), [], [])

    def of_weight(real: Any, distribution: Any, variable: Any) -> Any:
        if id(distribution) in uses:
            uses[id(distribution)].weights.append(variable.path)
        return real(distribution, variable)

    def of_output(real: Any, distribution: Any, path: str) -> Any:
        if id(distribution) in uses:
            uses[id(distribution)].outputs.append(path)
        return real(distribution, path)

    def matches(use: _Use, key: str) -> bool:
        alone = layout_map(use.layouts.device_mesh)  # releases differ in how much of a path a key must match
        alone[key] = use.layouts[key]
        return any(alone[path] is not None for path in {*use.weights, *use.outputs})

    def report(ended: ScriptEnded) -> None:
        """Only at the end, since one map may serve several models."""
        if not session.has_stepped and (ended.traceback or not ended.before_any_step):
            return  # it was stopped, perhaps before it had made its weights
        used = [use for use in uses.values() if use.weights]
        matched = {key for use in used for key in use.layouts if matches(use, key)}
        for use in used:
            for keys, place in _unmatched(use, matched, written):
                paths = ", ".join(list(dict.fromkeys(use.weights))[:3])
                text = f"No weight matches {keys} of the layout map. The first weights have the paths {paths}."
                session.tell_once(Warned("layout-unmatched", text, place))

    replace(layout_map, "__setitem__", set_key)
    replace(parallel, "__init__", start)
    replace(parallel, "get_variable_layout", of_weight)
    replace(parallel, "get_tensor_layout", of_output)
    session.on_end.append(report)


def _unmatched(use: _Use, matched: Set[str], written: Dict[str, Optional[Place]]) -> List[Tuple[str, Optional[Place]]]:
    """A library's map has keys for all the variants of its model, and is wrong only if none matches."""
    keys = [key for key in use.layouts if key not in matched]
    own = [(f"the key '{key}'", written[key]) for key in keys if key in written]
    return own or ([("any key", use.place)] if keys and len(keys) == len(use.layouts) else [])
