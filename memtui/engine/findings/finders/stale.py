"""Find the memories that are old and seldom used."""

from collections.abc import Iterator
from datetime import datetime
from functools import cache

from memtui.engine.base.clock import DAY
from memtui.engine.base.formatting import counted, short_date
from memtui.engine.base.memory import Memory
from memtui.engine.base.progress import counting
from memtui.engine.findings.finding import Finding, Offer
from memtui.engine.findings.survey import Survey

# Age alone shows nothing to be false, so a memory goes for it only when the user says so.
_OFFERS = (Offer("keep"), Offer("remove", sure=True))


def find(survey: Survey) -> Iterator[Finding]:
    since = short_date(datetime.fromtimestamp(survey.counting_since))

    @cache  # in a large store most memories are old, and many say the same
    def describe(days: int, loads: int) -> str:
        return f"{counted(days, 'day')} old, {counted(loads, 'load')} since {since}"

    for memory in counting(survey.notes.values(), len(survey.notes)):
        age = survey.age(memory)
        if age <= survey.settings.stale_days or memory.protected or _is_in_use(survey, memory):
            continue
        evidence = describe(int(age), memory.loads)
        yield Finding(kind="stale", memories=(memory,), evidence=evidence, offers=_OFFERS)


def _is_in_use(survey: Survey, memory: Memory) -> bool:
    if survey.uses.get(memory.id, 0) >= survey.settings.stale_loads:
        return True
    use = survey.agent_use.get(memory.id)
    return use is not None and (use.last or 0) > survey.now - survey.settings.stale_days * DAY
