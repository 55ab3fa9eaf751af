"""Writes an ONNX graph. The `onnx` package would do it too, but is larger than its runtime.

The numbers are those of the fields in ONNX's `onnx.proto`.
"""

import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ELEMENT_TYPES = {"float32": 1, "int8": 3, "int32": 6, "int64": 7, "float16": 10}
_FUSED = "com.microsoft"  # the runtime's own operators
_IR_VERSION, _OPSET = 8, 17


class Graph:
    """Each value has a name. An array among an operator's inputs becomes a constant."""

    def __init__(self) -> None:
        self._fields: list[bytes] = []

    def input(self, name: str, element_type: str) -> str:
        self._fields.append(_field(11, _value_info(name, element_type)))
        return name

    def apply(
        self, operator: str, *inputs: str | NDArray[Any], fused: bool = False, **attributes: float
    ) -> str:
        """Add an operator, and give the name of its output."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        output = self._new_name()
        node = [_field(1, name) for name in names]
        node += _field(2, output), _field(4, operator), _field(7, _FUSED if fused else "")
        node += (_field(5, _attribute(name, value)) for name, value in attributes.items())
        self._fields.append(_field(1, node))
        return output

    def as_model(self, output: str) -> bytes:
        graph = [*self._fields, _field(2, "encoder"), _field(12, _value_info(output, "float32"))]
        operator_sets = [_field(2, _OPSET)], [_field(1, _FUSED), _field(2, 1)]
        fields = _field(1, _IR_VERSION), _field(7, graph), *(_field(8, s) for s in operator_sets)
        return b"".join(fields)

    def _constant(self, array: NDArray[Any]) -> str:
        name, content = self._new_name(), np.ascontiguousarray(array).tobytes()
        tensor = [_field(1, size) for size in array.shape]
        tensor += _field(2, ELEMENT_TYPES[array.dtype.name]), _field(8, name), _field(9, [content])
        self._fields.append(_field(5, tensor))
        return name

    def _new_name(self) -> str:
        return f"v{len(self._fields)}"


def _value_info(name: str, element_type: str) -> list[bytes]:
    return [_field(1, name), _field(2, [_field(1, [_field(1, ELEMENT_TYPES[element_type])])])]


def _attribute(name: str, value: float) -> list[bytes]:
    if isinstance(value, int):
        return [_field(1, name), _field(3, value), _field(20, 2)]
    return [_field(1, name), _varint(2 << 3 | 5) + struct.pack("<f", value), _field(20, 1)]


def _field(number: int, value: int | str | Sequence[bytes]) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else b"".join(value)
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _varint(number: int) -> bytes:
    low, rest = number & 0x7F, number >> 7
    return bytes([low | 0x80]) + _varint(rest) if rest else bytes([low])
