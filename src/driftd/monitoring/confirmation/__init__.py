"""The loop that turns samples into verdicts: screen cheaply, confirm on fresh calls, and follow what was found."""

from driftd.detection.profile import PROFILE_VERSION, build_profile
from driftd.monitoring.confirmation.contract import (
    Assessment,
    CaseSet,
    IncidentChange,
    Occasion,
    Source,
    Standing,
    Trigger,
)
from driftd.monitoring.confirmation.outlook import Outlook, daily_call_cap, outlook
from driftd.monitoring.confirmation.policy import Policy
from driftd.monitoring.confirmation.watch import Watch

__all__ = [
    "PROFILE_VERSION",
    "Assessment",
    "CaseSet",
    "IncidentChange",
    "Occasion",
    "Outlook",
    "Policy",
    "Source",
    "Standing",
    "Trigger",
    "Watch",
    "build_profile",
    "daily_call_cap",
    "outlook",
]
