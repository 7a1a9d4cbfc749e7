"""What a person has chosen to do about findings. Nothing happens until it is applied."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.memory import Memory
from memtui.engine.findings.finding import ACTIONS, MEMORY_ACTIONS, Action, Finding, Offer


@dataclass
class Review:
    """A mapping from findings to the offers that are ticked. Its length is the number of ticks."""

    chosen: dict[Finding, Offer] = field(default_factory=dict)
    #: The reasons that the user was looking at; none means everything.
    reasons: list[str] = field(default_factory=list)
    #: The finding that the user was at.
    at: Finding | None = None

    @classmethod
    def deciding_all(cls, findings: Iterable[Finding], action: Action) -> Self:
        """Choose one action for all that it fits. What may only be removed one by one is left."""
        if action == "remove":
            findings = [finding for finding in findings if finding.is_sure_of("remove")]
        review = cls()
        review.choose(_offers_for(findings, action))
        return review

    def __len__(self) -> int:
        return len(self.chosen)

    def counts(self) -> dict[Action, int]:
        """How many findings are ticked for each action."""
        tally = Counter(offer.action for offer in self.chosen.values())
        return {action: tally[action] for action in ACTIONS if tally[action]}

    def findings_to(self, action: Action) -> list[Finding]:
        return [finding for finding, offer in self.chosen.items() if offer.action == action]

    def memories_to(self, action: Action) -> list[Memory]:
        """The memories of the findings that are ticked for an action, each once."""
        return list({one.memory.id: one.memory for one in self.findings_to(action)}.values())

    def decided_ids(self) -> set[int]:
        """The ids of the memories that have a tick about them as a whole."""
        return {
            finding.memory.id
            for finding, offer in self.chosen.items()
            if offer.action in MEMORY_ACTIONS
        }

    def copy(self) -> Self:
        return replace(self, chosen=dict(self.chosen))

    def only(self, findings: Iterable[Finding]) -> Self:
        """A review with the ticks of these findings alone."""
        chosen = {finding: self.chosen[finding] for finding in findings if finding in self.chosen}
        return replace(self, chosen=chosen)

    def with_those_within(self, findings: Iterable[Finding]) -> Self:
        """These ticks, and the same for each finding in text that one replaces or takes away."""
        whole: dict[int, list[Offer]] = {}
        for finding, offer in self.chosen.items():
            if offer.action == "remove" or (offer.lines and not offer.columns):
                whole.setdefault(finding.memory.id, []).append(offer)
        widened = {}
        for finding in findings:
            for offer in whole.get(finding.memory.id, ()):
                is_within = offer.lines is None or offer.lines[0] <= finding.line <= offer.lines[1]
                if finding.spans and is_within:
                    widened[finding] = offer
        return replace(self, chosen=widened | self.chosen)

    def choose(self, offers: Mapping[Finding, Offer]) -> None:
        """Tick these offers. One about a whole memory replaces any other such tick for it."""
        self.untick(offers)
        fates = {
            finding.memory.id: offer.action
            for finding, offer in offers.items()
            if offer.action in MEMORY_ACTIONS
        }
        for finding, offer in list(self.chosen.items()):
            fate = fates.get(finding.memory.id, offer.action)
            if offer.action in MEMORY_ACTIONS and offer.action != fate:
                del self.chosen[finding]
        self.chosen.update(offers)

    def decide(self, findings: Iterable[Finding], action: Action) -> None:
        """Choose an action for those of the findings that it fits. It must fit at least one."""
        findings = list(findings)
        offers = _offers_for(findings, action)
        if not offers:
            fitting = {name for finding in findings for name in finding.actions}
            names = ", ".join(name for name in ACTIONS if name in fitting)
            raise InvalidInput(f"The choices here are {names}.")
        self.choose(offers)

    def tick(self, findings: Collection[Finding]) -> None:
        """Tick what is proposed for each. Records of past work are left, unless all are such."""
        current = [finding for finding in findings if not finding.historical]
        self.choose({one: one.proposed for one in current or findings if one.proposed})

    def tick_sure(self, findings: Iterable[Finding]) -> None:
        """Tick what needs no judgement and is not ticked yet, but nothing in instruction files."""
        decided = self.decided_ids()
        offers = {}
        for finding in findings:
            if finding in self.chosen or finding.memory.id in decided:
                continue
            if finding.historical or finding.memory.is_instructions:
                continue
            if finding.proposed and finding.proposed.sure:
                offers[finding] = finding.proposed
        self.choose(offers)

    def untick(self, findings: Iterable[Finding]) -> None:
        """Take ticks back.

        Several findings can call for one cut or one removal. Their ticks go together, or what was
        unticked would be written all the same.
        """
        shared = set()
        for finding in findings:
            offer = self.chosen.pop(finding, None)
            if offer and (offer.lines or offer.action in MEMORY_ACTIONS):
                shared.add((finding.memory.id, offer))
        if shared:
            for finding, offer in list(self.chosen.items()):
                if (finding.memory.id, offer) in shared:
                    del self.chosen[finding]


def _offers_for(findings: Iterable[Finding], action: Action) -> dict[Finding, Offer]:
    offers = {}
    for finding in findings:
        if offer := finding.offer_for(action):
            offers[finding] = offer
    return offers
