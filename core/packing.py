"""Nested data with arrays and bytes in it, as JSON text and one block of bytes."""

import json
import math
from typing import Any

import numpy as np

ARRAY, BYTES = "$array", "$bytes"
NUMERIC_KINDS = "biuf"
MAX_SHARED_BYTES = 2**15
"""Larger arrays are seldom repeated, and take long to copy and compare."""


def pack(data: object) -> tuple[str, bytes]:
    """Return JSON in which each numeric array or bytes is a reference into the block.

    Equal contents are stored once.
    """
    chunks: list[bytes | memoryview] = []
    starts: dict[bytes, int] = {}
    size = 0

    def reference(value: bytes | np.ndarray) -> object:
        nonlocal size
        content: bytes | memoryview
        if isinstance(value, np.ndarray) and value.nbytes > MAX_SHARED_BYTES:
            content, start = np.ascontiguousarray(value).data.cast("B"), size
        else:
            content = value if isinstance(value, bytes) else value.tobytes()
            start = starts.setdefault(content, size)
        if start == size:
            chunks.append(content)
            size += len(content)
        if isinstance(value, bytes):
            return {BYTES: (start, len(content))}
        return {ARRAY: (start, value.dtype.str, value.shape)}

    text = json.dumps(data, default=reference, separators=(",", ":"), check_circular=False)
    return text, b"".join(chunks)


def unpack(text: str, block: bytes) -> Any:
    """Return what `pack` was given, with lists for tuples. Raises ValueError if it is damaged."""

    def resolved(table: dict[str, Any]) -> object:
        if BYTES in table:
            start, length = table[BYTES]
            return block[start : start + length]
        if ARRAY in table:
            start, dtype, shape = table[ARRAY]
            if np.dtype(dtype).kind not in NUMERIC_KINDS:
                raise ValueError(f"an array of {dtype} is not numeric")
            return np.frombuffer(block, dtype, math.prod(shape), start).reshape(shape)
        return table

    return json.loads(text, object_hook=resolved)
