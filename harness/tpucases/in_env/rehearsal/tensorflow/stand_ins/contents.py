"""`decode_jpeg` and its kin: each mark becomes an image or an array, of the size that the script goes on to give it.

That size is stated after the decoder is traced. So the decoder reads a file, which is written again once it is known.
"""

import functools
import os
import pathlib
import tempfile
from typing import Any, Dict, Iterable, Iterator, List, Optional

import numpy as np
import tensorflow as tf

from ...patching import bound, replace_everywhere, replace_in_keras
from ...session import Session
from ...stand_ins.files import files_of
from .records import SIDE, pipelines, traced_place, where_marked

_PICTURES = ("decode_jpeg", "decode_png", "decode_image")
_OF_ANY_SIZE = ("decode_and_crop_jpeg", "extract_jpeg_shape")
_ARRAYS = ("decode_raw", "parse_tensor")

_OF_THE_SHAPE = ("Shape", "ShapeN", "Size", "Rank")


def make_up_contents(session: Session) -> None:
    in_pipelines, folder = pipelines(), tempfile.mkdtemp()
    unsized: List[_Content] = []
    of_model: List[int] = []  # the size of the images that the latest Keras model takes

    def decode(decoder: str, real: Any, *arguments: Any, **options: Any) -> Any:
        if not in_pipelines.reads_input:
            return real(*arguments, **options)
        given = bound(real, arguments, options)
        first = next(iter(given.arguments))
        content = _Content(session, decoder, given.arguments, folder)
        given.arguments[first] = where_marked(given.arguments[first], tf.raw_ops.ReadFile(filename=content.path))
        content.decoded = real(*given.args, **given.kwargs)
        if tf.executing_eagerly() or decoder in _OF_ANY_SIZE:
            content.tell(guessed=decoder not in _OF_ANY_SIZE)
        else:
            unsized.append(content)
        return content.decoded

    def take_sizes(graph: Any) -> None:
        unsized[:] = [content for content in unsized if not content.take_size(graph)]
        offer_size_of_model()

    def offer_size_of_model() -> None:
        for content in unsized if of_model else ():
            content.take_size_of_model(of_model)

    def make_input(real: Any, *arguments: Any, **options: Any) -> Any:
        made = real(*arguments, **options)
        shape = list(getattr(made, "shape", None) or ())
        if len(shape) == 4 and all(shape[1:]) and shape[3] in (1, 3, 4):
            of_model[:] = shape[1:]
            offer_size_of_model()
        return made

    session.with_each_keras(lambda keras: replace_in_keras(keras, keras.Input, make_input))
    in_pipelines.on_traced.append(take_sizes)
    decoders = [(getattr(tf.io, name), name) for name in (*_PICTURES, *_ARRAYS, *_OF_ANY_SIZE)]
    decoders.append((tf.compat.v1.decode_raw, "decode_raw"))
    replace_everywhere(("tensorflow",), [(real, functools.partial(decode, name)) for real, name in decoders])


class _Content:
    """What one call of a decoder reads."""

    def __init__(self, session: Session, decoder: str, given: Dict[str, Any], folder: str) -> None:
        self._files, self._place, self._decoder = files_of(session), traced_place(session), decoder
        self._channels = int(tf.get_static_value(given.get("channels") or 0) or 0)
        self._dtype = tf.as_dtype(given.get("out_type", tf.uint8))
        self._size = [SIDE, SIDE, self._channels or 3]
        self.path = os.path.join(tempfile.mkdtemp(dir=folder), "content")
        self.decoded: Any = None
        self._write()

    def take_size(self, graph: Any) -> bool:
        """From the function that decodes, or else from a later one, which may also be about something else."""
        own, self.decoded = self.decoded, None
        size = None if own is None else self._size_in(_made_from([own], own.graph), own.graph)
        certain = size is not None and all(size)
        if size is None and (own is None or own.graph is not graph):
            size = self._size_in(self._from_open_sizes(graph), graph)
        self._resize(size or self._size, guessed=not certain)
        return size is not None

    def take_size_of_model(self, size: List[int]) -> None:
        if self._decoder in _PICTURES:
            self._resize([*size[:2], self._channels or size[2]], guessed=True)

    def _resize(self, size: List[int], guessed: bool) -> None:
        self._size = size if all(size) else [one or usual for one, usual in zip(size, self._size)]
        self._write()
        self.tell(guessed)

    def _size_in(self, tensors: Any, graph: Any) -> Optional[List[int]]:
        if any(op.type == "ExtractJpegShape" for op in graph.get_operations()):
            return self._size  # which that op reports too
        return _array_size(tensors) if self._decoder in _ARRAYS else _image_size(tensors, self._channels)

    def _from_open_sizes(self, graph: Any) -> Any:
        made = [one for op in graph.get_operations() for one in op.outputs if one.dtype.is_numeric]
        return _made_from([one for one in made if not one.shape[1:].is_fully_defined() or one.shape.rank == 1], graph)

    def tell(self, guessed: bool) -> None:
        what = "arrays" if self._decoder in _ARRAYS else "images"
        unchecked = f"They are {'x'.join(map(str, self._size))}, so whether the real ones fit is not checked."
        self._files.stand_in_if_used(what, unchecked, "values", *(["shape"] if guessed else []), place=self._place)

    def _write(self) -> None:
        with tf.init_scope():
            pathlib.Path(self.path).write_bytes(_encoded(self._decoder, tuple(self._size), self._dtype))


@functools.lru_cache(maxsize=16)
def _encoded(decoder: str, size: Any, dtype: Any) -> bytes:
    random = np.random.default_rng(0)
    if decoder in _ARRAYS:
        array = random.integers(2, size=size).astype(dtype.as_numpy_dtype)
        return bytes(array.tobytes() if decoder == "decode_raw" else tf.io.serialize_tensor(array).numpy())
    pixels = tf.cast(tf.image.resize(random.uniform(0, 255, (4, 4, size[2])), size[:2]), tf.uint8)  # quick to decode
    return bytes((tf.io.encode_png if decoder == "decode_png" or size[2] == 4 else tf.io.encode_jpeg)(pixels).numpy())


def _made_from(sources: Iterable[Any], graph: Any) -> Iterator[Any]:
    """These tensors, then those that are computed from their values, in the order in which the script made them."""
    reached = {one.ref(): one for one in sources}
    yield from list(reached.values())
    for op in graph.get_operations():
        if op.type not in _OF_THE_SHAPE and any(one.ref() in reached for one in op.inputs):
            reached.update({one.ref(): one for one in op.outputs})
            yield from op.outputs


def _image_size(tensors: Iterable[Any], channels: int) -> Optional[List[int]]:
    """The first height and width that are known, as after a reshape, a resize, a crop or `set_shape`, and the depth.

    A size that the script leaves open is 0.
    """
    for tensor in tensors:
        shape = tensor.shape.as_list() if tensor.shape.rank else []
        if len(shape) in (3, 4) and all(shape[-3:-1]) and shape[-1] in (None, 1, 3, 4) and shape[-2] > 4:
            room = 2 if tensor.op.type in ("Slice", "StridedSlice") else 1  # a crop may have an offset
            return [shape[-3] * room, shape[-2] * room, channels or shape[-1] or 0]
        if tensor.op.type == "Reshape" and len(shape) == 2 and all(shape) and shape[1] > 4:
            return [*shape, 1]
        if tensor.op.type == "Reshape" and shape:  # to sizes that the record states, or to a flat square
            count = np.prod(shape) if all(shape) else 0
            squares = [[round((count / depth) ** 0.5)] * 2 + [depth] for depth in ([channels] if channels else [3, 1])]
            return next((one for one in squares if count and np.prod(one) == count), [0, 0, channels])
    return None


def _array_size(tensors: Iterable[Any]) -> Optional[List[int]]:
    """The first whole shape that is stated. A first size that is left open is the batch's, or the array's length."""
    for number, tensor in enumerate(tensors):
        shape = tensor.shape.as_list() if tensor.shape.rank else []
        stated = number == 0 or tensor.op.type in ("Reshape", "EnsureShape", "Cast")
        if tensor.op.type == "Reshape" and tensor.shape.rank == 0:
            return [1]
        if stated and shape and all(shape[1:]) and any(shape):
            return [size or 1 for size in shape]
    return None
