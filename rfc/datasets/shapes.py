"""The shapes of figures: that of "$8,250.75" is "$8,111.11". A million amounts have only a few."""

import numpy as np
import pyarrow as pa


def shapes_of(text: pa.Array) -> pa.Array:
    """Every digit of a figure but the first becomes 1."""
    offsets, content = _buffers(text)
    return _text(offsets, np.where(_later_digits(offsets, content), np.uint8(ord("1")), content))


def with_digits(shapes: pa.Array, source: pa.Array) -> pa.Array:
    """The `shapes` of `source` with its digits again. What stands around their figures may have changed."""
    (offsets, content), written = _buffers(shapes), _buffers(source)
    content = content.copy()
    content[_later_digits(offsets, content)] = written[1][_later_digits(*written)]
    return _text(offsets, content)


def _later_digits(offsets: np.ndarray, content: np.ndarray) -> np.ndarray:
    """The digits that follow a digit of the same value, perhaps across one separator."""
    inner = np.ones(len(content) + 1, bool)
    inner[offsets] = False
    digit, follows = (content >= ord("0")) & (content <= ord("9")), np.zeros(len(content), bool)
    separator = (content == ord(".")) | (content == ord(",")) | (content == ord(" ")) | (content == ord("'"))
    follows[1:] = digit[:-1] & inner[1:-1]
    follows[1:] |= (follows & separator)[:-1] & inner[1:-1]
    return digit & follows


def _buffers(text: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Where each value starts, and the bytes of all."""
    _, starts, content = text.cast(pa.large_string()).buffers()
    offsets = np.frombuffer(starts, np.int64, len(text) + 1, 8 * text.offset)
    return offsets - offsets[0], np.frombuffer(content, np.uint8)[offsets[0] : offsets[-1]]


def _text(offsets: np.ndarray, content: np.ndarray) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(content))
