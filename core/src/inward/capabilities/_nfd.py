"""An advertisement as a local feature file for Kubernetes' node-feature-discovery."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from zlib import crc32

from inward._errors import InwardError
from inward._support.text import timestamp
from inward._values import Capability, Scalar

NAMESPACE = "feature.node.kubernetes.io"
MAX_LABEL_CHARACTERS = 63
MAX_FILE_BYTES = 65_536  # node-feature-discovery ignores a larger file altogether
_MODEL_DIGITS = 32


def feature_file(capabilities: Iterable[Capability], *, expires_at: datetime) -> str:
    """Labels for the available capabilities, which the cluster drops at `expires_at`.

    Raises `InwardError` if the file would be too large for its reader.
    """
    available = sorted((c for c in capabilities if c.state == "available"), key=lambda c: c.id)
    labels = {
        _fit(f"inward.{name}"): _fit(_spell(value))
        for _, group in groupby(available, key=lambda capability: capability.id)
        for name, value in _labels(list(group))
    }
    lines = (f"{NAMESPACE}/{name}={value}\n" for name, value in labels.items())
    text = f"# +expiry-time={timestamp(expires_at)}\n{''.join(lines)}"
    if len(text) > MAX_FILE_BYTES:
        raise InwardError(
            f"The {len(labels):,} labels take {len(text):,} bytes, but node-feature-discovery "
            f"reads at most {MAX_FILE_BYTES:,}.",
            recovery="Advertise less, for example with `inward models hide`.",
        )
    return text


def _labels(twins: Sequence[Capability]) -> Iterator[tuple[str, Scalar]]:
    """A label has one value, so an id that repeats gets a count, and the attributes that agree."""
    name = twins[0].id
    yield name, True
    if len(twins) > 1:
        yield f"{name}.count", len(twins)
    for key, value in twins[0].attrs.items():
        if not isinstance(value, list) and all(twin.attrs.get(key) == value for twin in twins):
            yield f"{name}.{key}", value
    for key, items in (pair for twin in twins for pair in twin.attrs.items()):
        if (name, key) == ("model.present", "shards"):
            ids = (str(item)[6:] for item in _listed(items) if str(item).startswith("model:"))
            yield from ((f"model.{model_id[:_MODEL_DIGITS]}", True) for model_id in ids)
        else:
            yield from ((f"{name}.{key}.{_spell(item)}", True) for item in _listed(items))


def _listed(value: object) -> list[Scalar]:
    return value if isinstance(value, list) else []


def _spell(value: Scalar) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, str) else str(value).replace("-", "minus", value < 0)


def _fit(text: str) -> str:
    """A valid name or value. One that has to be cut ends in a checksum, so that two stay apart."""
    plain = re.sub(r"[^A-Za-z0-9_.-]+", "-", text).strip("_.-")
    if len(plain) <= MAX_LABEL_CHARACTERS:
        return plain
    return f"{plain[: MAX_LABEL_CHARACTERS - 9]}-{crc32(plain.encode()):08x}"
