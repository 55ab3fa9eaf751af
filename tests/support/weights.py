"""Files of weights for the tests that never run a model."""

import json
import struct

_HEADER_BYTES = 108


def safetensors_header(size):
    """For one tensor of that many bytes."""
    tensor = {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}
    header = json.dumps({"weight": tensor}).encode().ljust(_HEADER_BYTES - 8)
    return struct.pack("<Q", len(header)) + header


def write_safetensors(path, text, *, size=1000):
    """A file of that size, whose one tensor starts with the text."""
    content = text.encode().ljust(size - _HEADER_BYTES)
    path.write_bytes(safetensors_header(len(content)) + content)
    return path


def write_gguf(path, name="weights"):
    """It has a name, and no tensor."""
    key, value = b"general.name", name.encode()
    layout = f"<4sIQQ Q{len(key)}s I Q{len(value)}s"
    path.write_bytes(struct.pack(layout, b"GGUF", 3, 0, 1, len(key), key, 8, len(value), value))
    return path
