"""Choose the statements to ask about, and keep the verdicts whose evidence holds."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from memtui.engine.auditing.batch import Batch, Question
from memtui.engine.base.errors import InvalidInput, NotFound, UnreadableFile
from memtui.engine.base.formatting import counted, shortened
from memtui.engine.base.memory import Memory, Ref
from memtui.engine.base.progress import stage
from memtui.engine.findings.harm import audit_order
from memtui.engine.findings.verdicts.evidence import Code
from memtui.engine.findings.verdicts.ledger import Claim, Ledger, Shares, columns_of
from memtui.engine.findings.verdicts.marking import plan_marking
from memtui.engine.findings.verdicts.verdict import MAX_STATEMENT, PERSON, Verdict, is_author
from memtui.engine.history.change import RowWrite
from memtui.engine.history.operation import Operation
from memtui.engine.library import Library
from memtui.engine.markdown.statements import Statement
from memtui.engine.recalling.gate import Gate
from memtui.engine.recalling.screening import REDACTED
from memtui.engine.recalling.view import View
from memtui.engine.sources.startup import startups
from memtui.engine.storage.tables import verdicts as table

_BATCH_STATEMENTS = 40
_MAX_HEADING = 100
_MAX_KEY = 40


class Rejection(NamedTuple):
    key: str
    reason: str


@dataclass
class Tally:
    """What became of some verdicts."""

    answers: Counter[str] = field(default_factory=Counter)
    rejections: list[Rejection] = field(default_factory=list)

    @property
    def recorded(self) -> int:
        return self.answers.total()

    @property
    def false(self) -> int:
        return self.answers["false"]

    @property
    def summary(self) -> str:
        parts = [f"{self.answers[answer]:,} {answer}" for answer in ("true", "false", "unknown")]
        if self.rejections:
            parts.append(f"{len(self.rejections):,} rejected")
        return ", ".join(parts)

    def add(self, other: "Tally") -> None:
        self.answers += other.answers
        self.rejections += other.rejections

    def to_json(self) -> dict[str, object]:
        return {
            "recorded": self.recorded,
            "true": self.answers["true"],
            "false": self.false,
            "unknown": self.answers["unknown"],
            "rejected": len(self.rejections),
            "rejections": [rejection._asdict() for rejection in self.rejections],
        }


class _Asked(NamedTuple):
    question: Question
    claim: Claim


class Audit:
    """The audit of one project. All that it asks, and all that it takes, passes the gate."""

    def __init__(self, library: Library, gate: Gate | None = None) -> None:
        self.library = library
        self.gate = gate or Gate(library)
        self.catalog = library.catalog
        self.store = library.store

    # Asking

    def batches(self, refs: Collection[Ref] = (), limit: int | None = None) -> Iterator[Batch]:
        """The statements that wait, in these memories or in all, the most harmful file first.

        `limit` is the most statements in all batches together.
        """
        self._code()  # there is no use in asking where no evidence could be tested
        ledger = Ledger(self.catalog)
        survey = self.library.cleanup.survey(self._memories(refs))
        loaded = (file for startup in startups(self.store.project) for file in startup.files)
        at_start = {file.real_path for file in loaded if file.sent}
        for memory in audit_order(survey, at_start):
            asked = self._asked_of(memory, ledger).values()
            waiting = list(islice((one.question for one in asked if one.claim.is_waiting), limit))
            yield from _in_batches(waiting)
            if limit is not None:
                limit -= len(waiting)
                if not limit:
                    return

    @stage("Choosing statements")
    def next_batch(self, refs: Collection[Ref] = (), limit: int | None = None) -> Batch:
        """The first of the `batches`. It is empty if nothing waits."""
        return next(self.batches(refs, limit), Batch([]))

    def still_waiting(self, batch: Batch) -> Batch:
        """A batch from a while ago, without what has since been changed, withheld or settled."""
        self.library.refresh()
        keys = [question.key for question in batch.questions]
        asked = self._named_by(keys)
        return Batch(
            [asked[key].question for key in keys if key in asked and asked[key].claim.is_waiting]
        )

    def count_waiting(self, refs: Collection[Ref] = ()) -> int:
        """How many statements there are still to ask about.

        Until none is left, this includes the few that are never asked: it reads few files.
        """
        ledger, memories = Ledger(self.catalog), self._memories(refs)
        asked = (one for memory in memories for one in self._asked_of(memory, ledger).values())
        if not any(one.claim.is_waiting for one in asked):
            return 0
        return ledger.shares({memory.id for memory in memories}).waiting

    def checkout(self) -> Path:
        """The top of the repository that the code is in."""
        return Code(self.catalog).repository.top

    def code_files(self) -> list[str]:
        """The paths of the tracked files that can be evidence, without links."""
        code = self._code()
        return sorted(filter(code.is_own_file, code.files))

    def _code(self) -> Code:
        code = Code(self.catalog)
        if not code.files:
            raise InvalidInput(f"Git tracks no code in {code.root} to check the memories against.")
        return code

    # Answering

    @stage("Testing the evidence")
    def record(self, given: Iterable[object], author: str, batch: Batch | None = None) -> Tally:
        """Keep the verdicts that are well formed and whose evidence holds, and reject the rest.

        With a `batch`, they must be about its statements. Verdicts stay out of the journal, so that
        an undo takes back what the user did last, also while an audit runs.
        """
        if author == PERSON or not is_author(author):
            raise InvalidInput(
                f"{author!r} cannot be an author: give one short word, such as claude."
            )
        self.store.require_writable()
        values = list(given)
        self.library.refresh()  # a client may have taken minutes
        keys = {_key_in(value) for value in values}
        if batch:
            keys &= {question.key for question in batch.questions}
        asked = self._named_by(keys)
        code = Code(self.catalog)
        tally = Tally()
        rows = []
        changed = set()
        for value in values:
            key = _key_in(value)
            try:
                verdict = self._tested(value, asked.get(key), author, code)
            except InvalidInput as error:
                tally.rejections.append(Rejection(key, str(error)))
                continue
            question, claim = asked.pop(key)
            rows.append(table.VerdictRow(question.id, claim.key, **columns_of(verdict)))
            tally.answers[verdict.answer] += 1
            if verdict.answer == "false" or claim.verdict:
                changed.add(question.id)
        if rows:
            with self.library.journal.writing():
                present = self.catalog.ids()  # a purge may have come between
                table.write(self.store, [row for row in rows if row.memory_id in present])
                self.store.refresh_recovery_copy(())
            self._find_again(changed & present)
        return tally

    def mark_true(self, ref: Ref | Memory, lines: Collection[tuple[int, int]]) -> Operation:
        """Record a person's word that the statements on these lines, from 1, are true."""
        memory = ref if isinstance(ref, Memory) else self.library.get(ref)
        change = plan_marking(self.library.editor, memory, lines, self.store.clock())
        operation = self.library.journal.commit(change)
        self._find_again({memory.id})
        return operation

    def reset(self, refs: Collection[Ref] = ()) -> Operation | None:
        """Drop the verdicts on these memories or on all, so that they are asked about again."""
        ids = {self.library.get(ref).id for ref in refs} or self.catalog.ids()
        rows = [row for row in table.read(self.store) if row.memory_id in ids]
        change = self.library.editor.new_change("audit")
        change.summary = f"Dropped {counted(len(rows), 'verdict')}"
        for row in rows:
            change.rows.append(
                RowWrite("verdicts", {"memory_id": row.memory_id, "key": row.key}, None)
            )
        operation = self.library.curator.commit(change)
        self._find_again({row.memory_id for row in rows if row.answer == "false"})
        return operation

    # What is known. This is for a person, and does not pass the gate.

    def claims(self, memory: Memory) -> list[Claim]:
        """A memory's statements, each with its verdict if it has one."""
        return Ledger(self.catalog, memory.id).claims(memory, self.library.document(memory.id))

    def judged_claims(self, memory: Memory) -> list[Claim]:
        """Its `claims`, or none if it has no verdict at all, which spares reading it."""
        return self.claims(memory) if table.read(self.store, memory.id) else []

    def shares(self, refs: Collection[Ref] = ()) -> Shares:
        return Ledger(self.catalog).shares({self.library.get(ref).id for ref in refs} or None)

    def _memories(self, refs: Collection[Ref]) -> list[Memory]:
        memories = [self.gate.get(ref).memory for ref in refs] if refs else self.gate.memories()
        return [memory for memory in memories if not memory.is_user_note]

    def _asked_of(self, memory: Memory, ledger: Ledger) -> dict[str, _Asked]:
        """The statements of a memory that an agent may be asked about, by their keys."""
        try:
            claims = ledger.claims(memory, self.library.document(memory.id))
        except (NotFound, UnreadableFile):
            return {}
        view = self.gate.view(memory)
        if view is None or memory.is_user_note:
            return {}
        asked: dict[str, _Asked] = {}
        for claim in claims:
            statement = claim.statement
            text = _as_seen(view, statement)
            if text.strip() and text != REDACTED and len(text) <= MAX_STATEMENT:
                key = self.key_of(memory, claim)
                under = tuple(
                    filter(None, (_heading(view, above) for above in statement.ancestors))
                )
                question = Question(
                    key, memory.id, view.name(memory.path), statement.start + 1, under, text
                )
                asked.setdefault(key, _Asked(question, claim))
        return asked

    def key_of(self, memory: Memory, claim: Claim) -> str:
        """The key by which an agent names a statement.

        It is salted, since a plain hash would help to guess a password that was masked.
        """
        digest = hashlib.sha256(f"{self.store.id} {claim.key}".encode()).hexdigest()
        return f"{memory.id}-{digest[:10]}"

    def _named_by(self, keys: Collection[str]) -> dict[str, _Asked]:
        """The statements that have these keys now."""
        named = {key.partition("-")[0] for key in keys}
        asked: dict[str, _Asked] = {}
        for memory in self.catalog.memories(key for key in self.catalog.ids() if str(key) in named):
            asked |= self._asked_of(memory, Ledger(self.catalog, memory.id))
        return {key: asked[key] for key in keys if key in asked}

    def _tested(self, value: object, asked: _Asked | None, author: str, code: Code) -> Verdict:
        """The verdict to keep. Raises `InvalidInput` with the reason to reject it."""
        if not isinstance(value, dict):
            raise InvalidInput(f"This is no JSON object: {shortened(str(value), _MAX_KEY)}")
        if asked is None:
            raise InvalidInput("No statement has this key, or it was answered twice.")
        verdict = Verdict.given(value, author, self.store.clock())
        verdict = verdict._replace(evidence=tuple(map(code.in_whole_words, verdict.evidence)))
        if faults := code.faults(verdict.evidence):
            raise InvalidInput(" ".join(dict.fromkeys(faults.values())))
        earlier = None if asked.claim.is_due else asked.claim.verdict
        if earlier and earlier.author == PERSON:
            raise InvalidInput("The user has marked this statement true.")
        if earlier and earlier.evidence and not verdict.evidence:
            raise InvalidInput("This statement already has a verdict whose evidence holds.")
        written = asked.claim.statement.text
        # A wording that was made from masked text would write the mask over a credential.
        if verdict.text and (asked.question.text != written or verdict.text == written):
            return verdict._replace(text=None)
        return verdict

    def _find_again(self, ids: set[int]) -> None:
        """Bring the cached findings up to date, since a hook reads only those."""
        if ids:
            self.library.checks.run(ids)


def _key_in(value: object) -> str:
    return shortened(str(value.get("key", "")), _MAX_KEY) if isinstance(value, dict) else ""


def _as_seen(view: View, statement: Statement) -> str:
    lines = range(statement.start, statement.end)
    if any(line in view.withheld_lines for line in lines):
        return ""
    return view.quote("\n".join(view.document.visible[statement.start : statement.end]))


def _heading(view: View, above: Statement) -> str:
    """The start of what a statement stands under. It is cut from the masked text."""
    first_line = _as_seen(view, above).strip().partition("\n")[0]
    return shortened(" ".join(first_line.lstrip("#").split()), _MAX_HEADING)


def _in_batches(questions: list[Question]) -> Iterator[Batch]:
    batch: list[Question] = []
    size = 0
    for question in questions:
        if len(batch) == _BATCH_STATEMENTS or size + len(question.text) > MAX_STATEMENT:
            yield Batch(batch)
            batch = []
            size = 0
        batch.append(question)
        size += len(question.text)
    if batch:
        yield Batch(batch)
