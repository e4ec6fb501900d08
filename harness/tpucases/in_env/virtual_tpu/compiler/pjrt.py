"""Call libtpu's compiler through PJRT, its public C interface, whose table of functions only ever grows at the end.

JAX would take StableHLO only, and the conversion refuses parts of TensorFlow's programs, such as padded batches.
"""

import ctypes
from ctypes import c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from typing import Any, Dict, List, Tuple

# Each function's place in PJRT_Api, counted from xla/pjrt/c/pjrt_c_api.h. Five words come before the first.
_FUNCTIONS = {
    "Error_Destroy": 0,
    "Error_Message": 1,
    "Error_GetCode": 2,
    "Plugin_Initialize": 3,
    "Executable_Destroy": 40,
    "Executable_GetCostAnalysis": 46,
    "TopologyDescription_Create": 82,
    "Compile": 89,
    "Executable_GetCompiledMemoryStats": 96,
}
_SIZES = ("code", "argument", "output", "alias", "temporary")
_STRING, _INTEGERS = 0, 2


class CompilerError(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(text)
        self.code = code


class _Value(ctypes.Union):
    _fields_ = (("pointer", c_void_p), ("text", c_char_p), ("number", c_float))


class _NamedValue(ctypes.Structure):
    _fields_ = (
        *(("struct_size", c_size_t), ("extension", c_void_p), ("name", c_char_p), ("name_size", c_size_t)),
        *(("kind", c_int), ("value", _Value), ("value_size", c_size_t)),
    )


def _struct(*words: int) -> Any:
    """Every struct used here is a row of 64-bit words that starts with its own size and an unused pointer."""
    return (c_int64 * (2 + len(words)))(8 * (2 + len(words)), 0, *words)


def _text(data: bytes) -> Tuple[int, int]:
    """Its address and its length. The caller keeps the bytes alive."""
    return ctypes.cast(c_char_p(data), c_void_p).value or 0, len(data)


class Libtpu:
    def __init__(self, path: str) -> None:
        library = ctypes.CDLL(path)
        library.GetPjrtApi.restype = ctypes.POINTER(c_void_p)
        self._table = library.GetPjrtApi()
        self._call("Plugin_Initialize")

    def topology(self, name: str, options: Dict[str, Any]) -> int:
        """Describe a slice that is not there. An option is a string or a list of integers."""
        values: List[_NamedValue] = []
        alive: List[Any] = [name.encode()]
        for key, value in options.items():
            text = isinstance(value, str)
            alive.append(value.encode() if text else (c_int64 * len(value))(*value))
            held = _Value(pointer=ctypes.cast(alive[-1], c_void_p))
            kind = _STRING if text else _INTEGERS
            values.append(_NamedValue(ctypes.sizeof(_NamedValue), None, key.encode(), len(key), kind, held, len(value)))
        array = (_NamedValue * len(values))(*values)
        return self._call("TopologyDescription_Create", *_text(alive[0]), ctypes.addressof(array), len(values), 0)[-1]

    def compile(self, topology: int, code: bytes, form: bytes, options: bytes) -> Tuple[Dict[str, int], float]:
        """The bytes that one core needs, by kind, and its arithmetic operations. `form` is b"hlo" or b"mlir"."""
        program = _struct(*_text(code), *_text(form))
        executable = self._call("Compile", topology, ctypes.addressof(program), *_text(options), 0, 0)[-1]
        try:
            sizes = self._call("Executable_GetCompiledMemoryStats", executable, *[0] * 15)[1:]
            _, count, address = self._call("Executable_GetCostAnalysis", executable, 0, 0)
            costs = (_NamedValue * count).from_address(address) if count else ()
            flops = next((one.value.number for one in costs if one.name[: one.name_size] == b"flops"), 0.0)
            return dict(zip(_SIZES, sizes)), flops
        finally:
            self._call("Executable_Destroy", executable)

    def _call(self, name: str, *words: int) -> List[int]:
        """Call a function with a struct of these words, and return them as it leaves them."""
        arguments = _struct(*words)
        error = ctypes.CFUNCTYPE(c_void_p, c_void_p)(self._table[5 + _FUNCTIONS[name]])(ctypes.addressof(arguments))
        if error and not name.startswith("Error_"):
            text = ctypes.string_at(*self._call("Error_Message", error, 0, 0)[1:]).decode(errors="replace")
            code = self._call("Error_GetCode", error, 0)[1]
            self._call("Error_Destroy", error)
            raise CompilerError(code, text)
        return list(arguments[2:])
