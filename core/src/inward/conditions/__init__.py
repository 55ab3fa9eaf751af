"""What am I working against? The sensors' readings, now or over a run."""

from typing import TYPE_CHECKING

from inward._lazy import lazy_exports

if TYPE_CHECKING:
    from inward.conditions._prometheus import as_prometheus
    from inward.conditions._recorder import RunSoFar
    from inward.conditions._sensing import Reading, as_record, sense
    from inward.conditions._series import Sample

__all__ = ["Reading", "RunSoFar", "Sample", "as_prometheus", "as_record", "sense"]
_MODULES = "series", "sensing", "recorder", "prometheus"
__getattr__ = lazy_exports(__all__, *(f"{__name__}._{name}" for name in _MODULES))
