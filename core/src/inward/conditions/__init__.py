"""What am I working against? The sensors' readings, now or over a run."""

from inward.conditions._recorder import RunSoFar
from inward.conditions._sensing import Reading, as_record, sense

__all__ = ["Reading", "RunSoFar", "as_record", "sense"]
