"""Where the user wants spans to go: by OpenTelemetry's variables, or else by the config."""

import os
from typing import Literal
from urllib.parse import urlsplit

from attrs import field, frozen
from attrs.validators import matches_re, optional

import inward

_GRPC_PORT = ":4317"


@frozen(kw_only=True)
class Settings:
    """The `[otel]` table."""

    endpoint: str | None = field(default=None, validator=optional(matches_re(r"https?://\S+")))
    protocol: Literal["http/protobuf", "grpc"] | None = None
    export: bool = True


@frozen(kw_only=True)
class Endpoint:
    url: str
    is_grpc: bool

    @property
    def label(self) -> str:
        """For messages. The rest of an address may hold a secret."""
        return urlsplit(self.url).netloc.rpartition("@")[2] or self.url


def variable(name: str) -> str | None:
    """One of the exporter's variables. That for traces goes before the general one."""
    values = (os.environ.get(f"OTEL_EXPORTER_OTLP_{scope}{name}") for scope in ("TRACES_", ""))
    return next(filter(None, values), None)


def find_endpoint(kernel: inward.Kernel) -> Endpoint | None:
    settings = kernel.settings("otel", Settings)
    if not (url := variable("ENDPOINT") or settings.endpoint):
        return None
    protocol = variable("PROTOCOL") or settings.protocol
    is_grpc = protocol == "grpc" if protocol else url.rstrip("/").endswith(_GRPC_PORT)
    if not is_grpc and not os.environ.get("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"):
        url = f"{url.rstrip('/').removesuffix('/v1/traces')}/v1/traces"
    return Endpoint(url=url, is_grpc=is_grpc)


def is_switched_off() -> bool:
    """Whether the variables say that no span is to leave."""
    is_disabled = os.environ.get("OTEL_SDK_DISABLED", "").lower() == "true"
    return is_disabled or os.environ.get("OTEL_TRACES_EXPORTER") == "none"


def export_endpoint(kernel: inward.Kernel) -> Endpoint | None:
    """Where inward's own spans go."""
    is_wanted = kernel.settings("otel", Settings).export and not is_switched_off()
    return find_endpoint(kernel) if is_wanted else None


def health(context: inward.Context) -> inward.Health | None:
    endpoint = export_endpoint(context.kernel)
    return inward.Health("ok", f"runs are exported to {endpoint.label}") if endpoint else None
