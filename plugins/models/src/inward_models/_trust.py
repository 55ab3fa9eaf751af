"""The node's Ed25519 key, the keys that it trusts, and what it has revoked."""

import re
from pathlib import Path
from typing import TypeVar

from attrs import evolve, field, frozen
from attrs.validators import matches_re
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

import inward
from inward.storage import (
    canonical_json,
    explaining_os_errors,
    locked,
    parse_record,
    read_small_file,
    write_record,
)
from inward_models._manifest import HASH, MARKER, Attestation, Manifest

_KEY_FILE = "node-key.json"

T = TypeVar("T")

_PURPOSE = b"inward model manifest 1\0"  # so that a signature can serve no other


@frozen(kw_only=True)
class Trust:
    """`revoked` holds keys, model ids and shard hashes alike. Revocation wins over a pin."""

    schema_version: int = 1
    node_key: str | None = None
    pinned: tuple[str, ...] = ()
    revoked: tuple[str, ...] = ()

    def revoked_part(self, signed: Attestation, model_id: str) -> str | None:
        """What of a model is revoked, in words."""
        parts = {model_id: "its id", signed.signer: "its signer's key"}
        parts |= {file.blake3: f"its file {file.path}" for file in signed.manifest.files}
        return next((parts[value] for value in self.revoked if value in parts), None)


@frozen(kw_only=True)
class _Secret:
    schema_version: int = 1
    ed25519: str = field(validator=matches_re(HASH), repr=False)


def read_trust(kernel: inward.Kernel) -> Trust:
    """What this node trusts now."""
    recovery = "Restore it, or delete it and then pin and revoke again what you had."
    return _read(_path(kernel, "trust.json"), Trust, recovery) or Trust()


@explaining_os_errors("pin the key")
def trust(kernel: inward.Kernel, key: str) -> Trust:
    """Accept the manifests that this public key has signed.

    Raises `UsageError` unless it is 64 hex digits, and `InwardError` if it is revoked.
    """
    key = parse_hash(key)
    with locked(_path(kernel, "trust.lock")):
        known = read_trust(kernel)
        if key in known.revoked:
            raise inward.InwardError(
                f"The key {key} is revoked.",
                recovery=f"If that was a mistake: `inward models revoke --undo {key}`.",
                code="E_MODEL_REVOKED",
            )
        return _save(kernel, evolve(known, pinned=_with(known.pinned, key)))


@explaining_os_errors("revoke it")
def revoke(kernel: inward.Kernel, value: str, *, undo: bool = False) -> Trust:
    """Refuse every model that has this signer's key, this id or a file with this hash.

    Raises `UsageError` unless the value is 64 hex digits.
    """
    value = parse_hash(value)
    with locked(_path(kernel, "trust.lock")):
        known = read_trust(kernel)
        others = tuple(other for other in known.revoked if other != value)
        return _save(kernel, evolve(known, revoked=others if undo else _with(others, value)))


def parse_hash(text: str) -> str:
    """A key, an id or a hash as it is stored."""
    value = text.strip().lower().removeprefix(MARKER)
    if not re.fullmatch(HASH, value):
        raise inward.UsageError(
            f"{text!r:.80} is not a key, a model's id or a hash.",
            recovery="Give all 64 hex digits, as `inward models list --format json` prints them.",
        )
    return value


def sign(kernel: inward.Kernel, manifest: Manifest, *, redistributable: bool) -> tuple[str, str]:
    return _sign(kernel, _statement(manifest, redistributable))


def is_authentic(signed: Attestation) -> bool:
    """Whether the signature is the signer's, whoever that is."""
    statement = _statement(signed.manifest, signed.redistributable)
    return _holds(signed.signer, signed.signature, statement)


@explaining_os_errors("sign it")
def sign_message(kernel: inward.Kernel, purpose: str, message: bytes) -> tuple[str, str]:
    """Sign with the node's key, which is made at first use. Gives the key and signature in hex.

    The signature holds only for the same `purpose`, which names the plugin and the format.
    """
    return _sign(kernel, _for_purpose(purpose, message))


def is_signed(purpose: str, message: bytes, *, signer: str, signature: str) -> bool:
    """Whether `sign_message` gave that on the signer's node. See also `check_signer`."""
    return _holds(signer, signature, _for_purpose(purpose, message))


def check_signer(kernel: inward.Kernel, signer: str) -> None:
    """Raise an `InwardError`, `E_UNTRUSTED`, unless the key is pinned and not revoked."""
    known = read_trust(kernel)
    if signer in known.revoked:
        raise inward.InwardError(
            f"Its signer {signer} is revoked.", recovery="Have it made again.", code="E_UNTRUSTED"
        )
    if signer not in known.pinned:
        raise inward.InwardError(
            f"Its signer {signer} is not pinned.",
            recovery=f"If you know that key to be your team's: `inward models trust {signer}`.",
            code="E_UNTRUSTED",
        )


def _sign(kernel: inward.Kernel, statement: bytes) -> tuple[str, str]:
    """This node's public key and signature. A key is made and pinned if there is no good one."""
    with locked(_path(kernel, "trust.lock")):
        known, key = read_trust(kernel), read_node_key(kernel)
        if not key or _public(key) in known.revoked:
            key = Ed25519PrivateKey.generate()
            write_record(_path(kernel, _KEY_FILE), _Secret(ed25519=key.private_bytes_raw().hex()))
        if (public := _public(key)) != known.node_key or public not in known.pinned:
            _save(kernel, evolve(known, node_key=public, pinned=_with(known.pinned, public)))
    return public, key.sign(statement).hex()


def _holds(signer: str, signature: str, statement: bytes) -> bool:
    try:
        key = Ed25519PublicKey.from_public_bytes(bytes.fromhex(signer))
        key.verify(bytes.fromhex(signature), statement)
    except (InvalidSignature, ValueError):
        return False
    return True


def _for_purpose(purpose: str, message: bytes) -> bytes:
    return b"inward message 1\0" + canonical_json(purpose) + message


def _statement(manifest: Manifest, redistributable: bool) -> bytes:
    return _PURPOSE + canonical_json({"manifest": manifest, "redistributable": redistributable})


def read_node_key(kernel: inward.Kernel) -> Ed25519PrivateKey | None:
    secret = _read(_path(kernel, _KEY_FILE), _Secret, "Restore it, or delete it to get a new key.")
    return Ed25519PrivateKey.from_private_bytes(bytes.fromhex(secret.ed25519)) if secret else None


def check_node_key(context: inward.Context) -> inward.Health | None:
    return inward.Health("ok", "readable") if read_node_key(context.kernel) else None


def _public(key: Ed25519PrivateKey) -> str:
    return key.public_key().public_bytes_raw().hex()


def _with(values: tuple[str, ...], value: str) -> tuple[str, ...]:
    return tuple(sorted({*values, value}))


def _path(kernel: inward.Kernel, name: str) -> Path:
    return kernel.home / "models" / name


def _read(path: Path, shape: type[T], recovery: str) -> T | None:
    with explaining_os_errors(f"read {path.name}"):
        try:
            content = read_small_file(path, recovery=recovery)
        except FileNotFoundError:
            return None
    return parse_record(content, shape, path=path, recovery=recovery)


def _save(kernel: inward.Kernel, known: Trust) -> Trust:
    write_record(_path(kernel, "trust.json"), known)
    return known
