"""The public names, gathered."""

from inward_ask._asking import Answer, ask
from inward_ask._choosing import choose
from inward_ask._host import Ending, Generate, Host, gather
from inward_ask._leasing import lease_source

__all__ = ["Answer", "Ending", "Generate", "Host", "ask", "choose", "gather", "lease_source"]
