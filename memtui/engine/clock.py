"""Time, injected so that tests can move it. Dates of memories are naive local times, as in file names."""

from collections.abc import Callable
from datetime import datetime

#: Returns seconds since the epoch, like `time.time`.
Clock = Callable[[], float]

DAY = 86_400


def day_number(moment: datetime) -> float:
    """Days since year 1. Unlike a timestamp, it does not depend on the time zone."""
    return moment.toordinal() + (moment.hour * 3600 + moment.minute * 60 + moment.second) / DAY


def day_number_at(timestamp: float) -> float:
    return day_number(datetime.fromtimestamp(timestamp))
