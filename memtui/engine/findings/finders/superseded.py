"""Find the memories that say they are replaced."""

from collections.abc import Iterator

from memtui.engine.findings.code.successors import supersession_of
from memtui.engine.findings.finding import Finding, Offer
from memtui.engine.findings.survey import Survey


def find(survey: Survey) -> Iterator[Finding]:
    for memory_id in sorted(survey.superseded):
        memory = survey.notes[memory_id]
        notice = supersession_of(survey.catalog, memory, survey.resolver)
        if notice is None:
            continue
        memories = [memory]
        if notice.successor and notice.successor.id in survey.memories:
            memories.append(notice.successor)
        elif notice.successor:  # it is withheld from whoever asks
            notice = notice._replace(named="", successor=None)
        offer = Offer("remove" if memory.tier == "deprecated" else "deprecate")
        yield Finding(
            kind="superseded",
            memories=tuple(memories),
            evidence=notice.phrase,
            offers=(offer,),
            line=notice.line,
        )
