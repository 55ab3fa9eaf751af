"""What am I working against? The sensors' readings, now or over a run."""

from inward.conditions._recorder import Recorder, RunSoFar
from inward.conditions._sensing import Reading, as_record, sense

__all__ = ["Reading", "Recorder", "RunSoFar", "as_record", "sense"]
