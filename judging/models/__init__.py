from judging.models.judges import Audit, Opinion
from judging.models.metrics import Fall, LiveGrade, MetricUse
from judging.models.settings import GateSetting, Trigger
from judging.models.trends import Day
from judging.models.verdicts import Replay, Verdict
from judging.models.world import Alarm, Drift

__all__ = [
    "Alarm",
    "Audit",
    "Day",
    "Drift",
    "Fall",
    "GateSetting",
    "LiveGrade",
    "MetricUse",
    "Opinion",
    "Replay",
    "Trigger",
    "Verdict",
]
