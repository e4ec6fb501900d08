"""The result of a call under `--device=tpu-compiler`, where nothing is executed."""

from typing import Any, NoReturn

from .rig import EndOfCheck


class Unexecuted:
    """What a compiled call returns. The check has gone as far as it can when it asks this for a value."""

    def __getattr__(self, *_: Any, **__: Any) -> NoReturn:
        raise EndOfCheck("returned")


_OPERATORS = ("add", "sub", "mul", "truediv", "floordiv", "matmul", "mod", "pow", "and", "or")
for _name in (
    *("array", "bool", "float", "int", "index", "len", "iter", "getitem", "neg", "abs", "format"),
    *("eq", "ne", "lt", "le", "gt", "ge", *_OPERATORS, *("r" + name for name in _OPERATORS)),
):
    setattr(Unexecuted, f"__{_name}__", Unexecuted.__getattr__)
