"""The time that a question names in passing, as in "what broke last December"."""

import re
from collections.abc import Callable
from datetime import date

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
# May and March are verbs too, so they need a word of time before them, or a number after.
_MONTH = (
    r"\b(january|february|april|june|july|august|september|october|november|december"
    r"|(?:(?<=\bin )|(?<=\blast )|(?<=\d ))(?:may|march)|(?:may|march)(?= \d))\b"
    r"(?: \d{1,2}(?:st|nd|rd|th)?\b)?,?(?: (\d{4})\b)?"
)
_RECENT = r"\b(?:yesterday|(?:last|this) (?:week|month))\b"
#: How many days ago each may mean, at least and at most.
_DAYS_AGO = {
    "yesterday": (1, 1),
    "this week": (0, 7),
    "last week": (1, 14),
    "this month": (0, 31),
    "last month": (1, 62),
}


def named_period(text: str, today: float) -> Callable[[float], bool] | None:
    """A test of whether a day number lies in the time that an English text names. None if it names none."""
    text = text.lower()
    if month := any(name in text for name in _MONTHS) and re.search(_MONTH, text):
        number, year = _MONTHS.index(month[1][:3]) + 1, int(month[2] or 0)
        return lambda day: day >= 1 and (then := date.fromordinal(int(day))).month == number and year in (0, then.year)
    if recent := any(name in text for name in _DAYS_AGO) and re.search(_RECENT, text):
        least, most = _DAYS_AGO[recent[0]]
        return lambda day: least <= int(today) - int(day) <= most
    return None
