"""A finding: something that is wrong, how we know, and what can be done about it."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, cast, get_args

from memtui.engine.base.memory import Memory
from memtui.engine.findings.verdicts.verdict import Verdict
from memtui.engine.sources.program import INDEX_FILE

#: A line says something that no longer holds. `check` reports these.
LineKind = Literal[
    "moved",
    "deleted",
    "symbol",
    "command",
    "version",
    "dependency",
    "line",
    "link",
    "index",
    "audit",
    "unloaded",
    "repeated",
]
#: A whole memory may no longer be worth having.
MemoryKind = Literal[
    "superseded",
    "duplicate",
    "similar",
    "empty",
    "expired",
    "temporary",
    "deprecated",
    "low-confidence",
    "stale",
]
#: The store or one of its sources is in trouble. `status` and `verify` report these.
StoreKind = Literal["damaged", "degraded", "unreachable", "too-long", "dead-links", "unlisted"]
Kind = LineKind | MemoryKind | StoreKind
#: What `cleanup --reason` selects by. All the findings about lines are `drifted`.
Reason = Literal["drifted"] | MemoryKind

Action = Literal[
    "fix",
    "reword",
    "unlink",
    "cut",
    "move",
    "fit",
    "dismiss",
    "confirm",
    "remove",
    "merge",
    "keep",
    "deprecate",
    "promote",
    "trim",
]

LINE_KINDS = frozenset(get_args(LineKind))
#: These mislead nobody, so they never mark a memory as outdated.
QUIET_KINDS = ("link", "index", "line", "unloaded", "repeated")
COPY_KINDS = ("duplicate", "similar")


class Wording(NamedTuple):
    done: str
    meaning: str


#: What each action is called once it is done, and what it does.
ACTIONS: dict[Action, Wording] = {
    "fix": Wording("fixed", "write the new path or name into the text"),
    "reword": Wording("reworded", "replace the statement with your own words"),
    "unlink": Wording("unlinked", "take the dead link out of the text"),
    "cut": Wording("cut", "delete the words that speak of it"),
    "move": Wording("moved", "move the statement to another note"),
    "fit": Wording("fitted", "move sections out of the index until all of it is loaded"),
    "dismiss": Wording("dismissed", "hide the finding until its line changes"),
    "confirm": Wording("confirmed", "mark the statement true"),
    "remove": Wording("removed", "forget the memory; undo brings it back"),
    "merge": Wording("merged", "add what only the copies say; links follow"),
    "keep": Wording("kept", "leave it, and do not offer it for a while"),
    "deprecate": Wording("deprecated", "rank it last, and keep the file"),
    "promote": Wording("promoted", "raise it to the tier important"),
    "trim": Wording("trimmed", "take template and repeats out of the file"),
}
#: These settle a whole memory, and the others a line.
MEMORY_ACTIONS: frozenset[Action] = frozenset(
    ["remove", "merge", "keep", "deprecate", "promote", "trim"]
)


class Offer(NamedTuple):
    """Something to do about a finding. It is plain data, and becomes a change only when asked."""

    action: Action
    #: For `fix`, what replaces the cited text. For `reword`, the new statement. For `move`, a path.
    text: str = ""
    #: It needs no judgement, so a bulk action may apply it.
    sure: bool = False
    #: The first and last line to cut or move, from 1. None means the finding's own statement.
    lines: tuple[int, int] | None = None
    #: If only some words go: where they start on the first of those lines, and end on the last.
    columns: tuple[int, int] | None = None

    @classmethod
    def from_json(cls, values: list[Any]) -> "Offer":
        """The reverse of writing an offer as JSON, which makes it a list."""
        action, text, sure, lines, columns = values
        if action not in ACTIONS:
            raise ValueError(action)
        return cls(action, text, bool(sure), _pair(lines), _pair(columns))


@dataclass(kw_only=True, slots=True, eq=False)
class Finding:
    """One thing that is wrong with a line, a memory or the store. It is equal only to itself."""

    kind: Kind
    #: The one at fault, then those that the evidence names. Empty for a finding about the store.
    memories: tuple[Memory, ...] = ()
    #: What is wrong, in a few words for a person or an agent.
    evidence: str
    #: Equal for findings with one cause, such as every citation into a folder that has moved.
    cause: str = ""
    #: What the finder recommends, best first.
    offers: tuple[Offer, ...] = ()
    #: What a person can do where memtui can offer nothing.
    advice: str = ""
    #: Every file that the evidence sums up.
    files: tuple[str, ...] = ()

    #: Counted from 1. It is 0 for a finding about a whole memory.
    line: int = 0
    #: The words at fault, and the columns of each place on the line that has them.
    cited: str = ""
    spans: tuple[tuple[int, int], ...] = ()
    #: What a dismissal remembers. It changes with the text of the line.
    key: str = ""
    #: The statement records past work, so it may be right to name what is gone.
    historical: bool = False

    #: The file or folder that is meant, and where it is now, as stored paths.
    target: str = ""
    moved_to: str = ""
    #: The commit that made it false, with its time and subject.
    commit: str | None = None
    time: float | None = None
    subject: str = ""
    #: A change that is not committed yet made it false.
    uncommitted: bool = False
    #: For a dead link: its commit only wrote it, and took away nothing that it led to.
    never_worked: bool = False
    #: For `audit`: who found it false, and why. Agents are never given it, nor its wording.
    verdict: Verdict | None = None

    @property
    def memory(self) -> Memory:
        return self.memories[0]

    @property
    def other(self) -> Memory | None:
        """The memory that this one copies, resembles or is replaced by."""
        return self.memories[1] if len(self.memories) > 1 else None

    @property
    def reason(self) -> Reason:
        return "drifted" if self.kind in LINE_KINDS else cast(Reason, self.kind)

    @property
    def level(self) -> Literal["degraded", "error"]:
        """What a finding about the store makes of its health."""
        return "error" if self.kind == "damaged" else "degraded"

    @property
    def is_false(self) -> bool:
        """Whether the memory says something untrue."""
        return self.kind in LINE_KINDS and self.kind not in QUIET_KINDS

    @property
    def is_in_plain_note(self) -> bool:
        """Whether its memory may be dropped whole. Instructions and indexes are only mended."""
        memory = self.memory
        is_index = memory.path.endswith(f"/{INDEX_FILE}")
        return not (memory.is_instructions or memory.withheld or is_index)

    @property
    def proposed(self) -> Offer | None:
        """The best offer. None where the evidence does not say what is right."""
        return self.offers[0] if self.offers else None

    @property
    def fix(self) -> str | None:
        """The sure replacement for `cited`."""
        return self._replacement(sure=True)

    @property
    def suggestion(self) -> str | None:
        """A replacement for `cited` that a person must choose."""
        return self._replacement(sure=False)

    @property
    def replaceable(self) -> str:
        """The path or name that a typed fix would replace. Empty if it cannot take one."""
        if self.fix or self.verdict or not self.spans:
            return ""
        if self.is_false:
            return self.target or self.cited
        return self.target if self.cited.endswith(".md") else ""  # a wiki link is no path

    @property
    def actions(self) -> list[Action]:
        """The actions that fit it: those that the finder offers, and then the general ones."""
        actions = [offer.action for offer in self.offers]
        if self.kind in LINE_KINDS:
            if self.spans:
                actions += ["reword", "cut", "move"]
            actions.append("dismiss")
            if self.verdict:
                actions.append("confirm")
        else:
            actions.append("keep")
        if self.is_in_plain_note:
            actions += ["remove", "promote"]
            if self.kind in COPY_KINDS:
                actions.append("merge")
            if self.memory.tier != "deprecated":
                actions.append("deprecate")
            if self.kind != "empty":
                actions.append("trim")
        return list(dict.fromkeys(actions))

    def offer_for(self, action: Action) -> Offer | None:
        """The offer that choosing an action stands for, or None if it does not fit.

        To keep a line is to dismiss its finding. `reword` and `move` need a text, and have none.
        """
        if action == "keep" and self.kind in LINE_KINDS:
            action = "dismiss"
        for offer in self.offers:
            if offer.action == action:
                return offer
        if action in self.actions and action not in ("reword", "move"):
            return Offer(action)
        return None

    def is_sure_of(self, action: Action) -> bool:
        """Whether a bulk action may do this."""
        return any(offer.sure and offer.action == action for offer in self.offers)

    def to_json(self) -> dict[str, Any]:
        """The finding as `check` prints it, or as `status` does if it is about the store."""
        if not self.memories:
            return {
                "kind": self.kind,
                "level": self.level,
                "cause": self.evidence,
                "cure": self.advice,
                "path": self.target,
                "files": list(self.files),
                "line": self.line or None,
            }
        return {
            "id": self.memory.id,
            "path": self.memory.path,
            "line": self.line,
            "kind": self.kind,
            "cited": self.cited,
            "commit": self.commit,
            "fix": self.fix,
            "suggestion": self.suggestion,
            "proposed": self.proposed and self.proposed.action,
            "historical": self.historical,
            "subject": self.subject,
            "group": self.cause,
            "message": self.evidence,
            "verdict": self.verdict and self.verdict.to_json(),
        }

    def _replacement(self, *, sure: bool) -> str | None:
        for offer in self.offers:
            if offer.action in ("fix", "reword") and offer.text and offer.sure == sure:
                return offer.text
        return None


def by_memory(findings: Iterable[Finding]) -> dict[int, list[Finding]]:
    """The findings of each memory, by its id, in their order."""
    found: dict[int, list[Finding]] = {}
    for finding in findings:
        found.setdefault(finding.memory.id, []).append(finding)
    return found


def _pair(values: list[int] | None) -> tuple[int, int] | None:
    return None if values is None else (int(values[0]), int(values[1]))
