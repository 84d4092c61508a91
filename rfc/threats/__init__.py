"""What an attacker may change, and who is scored. `rfc.spec.names.THREATS` lists the kinds."""

from rfc.threats.attackers import Attackers
from rfc.threats.base import Candidate, Threat

__all__ = ["Attackers", "Candidate", "Threat"]
