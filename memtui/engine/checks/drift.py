"""The rule: report what the code had when a line was written, and has no longer."""

import os
import posixpath
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from memtui.engine.base.project import Project
from memtui.engine.checks.dating import Mention, Written, date_mentions
from memtui.engine.checks.names import Past, absent_now, read_past
from memtui.engine.checks.notes import DeadLink, Note
from memtui.engine.checks.paths import Fate, Paths, spelling
from memtui.engine.checks.problem import Problem, ProblemKind, UncheckedReason, problem_key
from memtui.engine.checks.scripts import cited_script
from memtui.engine.git.contents import ignored
from memtui.engine.git.history import Commit, History
from memtui.engine.parsing.citations import Citation

#: Told how far the work is, from 0 to 1.
Tick = Callable[[float], object]


@dataclass
class Outcome:
    """For one note."""

    problems: list[Problem] = field(default_factory=list)
    unchecked: Counter[UncheckedReason] = field(default_factory=Counter)


def without_history(project: Project, note: Note, reason: UncheckedReason) -> Outcome:
    """Links and index lines need no git. The rest is counted, but for the paths that are plainly there."""
    problems = [
        *(_dead_link(note, link) for link in note.dead_links),
        *(_unlisted(note, path) for path in note.unlisted),
    ]
    doubtful = [c for c in note.citations if c.kind != "path" or not os.path.lexists(project.absolute(c.target))]
    return Outcome(_tidied(problems), Counter(reason for _ in doubtful))


class DriftCheck:
    """One pass over many notes, with git started a handful of times for them all."""

    def __init__(self, project: Project, history: History) -> None:
        self.project = project
        self.history = history
        self.top = history.repository.top
        self.paths = Paths(history, self._git_path(project.root))

    def run(self, notes: list[Note], tick: Tick) -> list[Outcome]:
        names = {_name_of(citation) for note in notes for citation in note.citations if citation.kind != "path"}
        absent = absent_now(self.history, names, lambda part: tick(0.3 * part))
        missing = [self._missing(note, absent) for note in notes]
        mentions = {
            note.file: {_mention(note, citation) for citation in cited}
            for note, citations in zip(notes, missing, strict=True)
            if (cited := [*citations, *(link.citation for link in note.dead_links)])
        }
        dates = date_mentions(self.history, mentions, lambda part: tick(0.3 + 0.2 * part))
        moments = {written.commit for lines in dates.values() for written in lines.values() if written.commit}
        past = read_past(self.history, absent, moments, lambda part: tick(0.5 + 0.5 * part))
        outcomes = [
            self._judge(note, citations, dates.get(note.file, {}), past)
            for note, citations in zip(notes, missing, strict=True)
        ]
        self._drop_ignored(outcomes)
        return outcomes

    def _missing(self, note: Note, absent: set[str]) -> list[Citation]:
        here = self._git_path(note.file)
        return [
            citation
            for citation in note.citations
            if (self.paths.is_missing(citation, here) if citation.kind == "path" else _name_of(citation) in absent)
        ]

    def _judge(self, note: Note, missing: list[Citation], dates: dict[Mention, Written], past: Past) -> Outcome:
        outcome = Outcome(
            [self._judge_link(note, link, dates[_mention(note, link.citation)]) for link in note.dead_links]
        )
        for citation in missing:
            written = dates[_mention(note, citation)]
            if citation.kind == "path":
                problem = self._judge_path(note, citation, written)
            else:
                problem = self._judge_name(note, citation, written, past)
            # A line that is not committed either may well speak of the staged change: "`a.py` is now `b.py`".
            if problem and not (problem.uncommitted and written.uncommitted):
                outcome.problems.append(problem)
            elif self.history.is_cut_at(written.commit):
                outcome.unchecked["shallow"] += 1
            elif written.unreadable or (citation.kind != "path" and not past.complete):
                outcome.unchecked["unreadable"] += 1
        for path in note.unlisted:
            outcome.problems.append(_done_by(_unlisted(note, path), self._addition(path)))
        outcome.problems = _tidied(outcome.problems)
        return outcome

    def _judge_name(self, note: Note, citation: Citation, written: Written, past: Past) -> Problem | None:
        name = _name_of(citation)
        change = past.removal(name, written.commit) if written.commit else None
        kind: ProblemKind = "symbol" if citation.kind == "name" else "command"
        return change and _done_by(_problem(note, citation, kind, group=f"{kind}:{name}"), change.commit)

    def _judge_path(self, note: Note, citation: Citation, written: Written) -> Problem | None:
        if written.commit is None:
            return None
        here = self._git_path(note.file)
        fate = self.paths.fate(citation, here, written.commit)
        if fate is None and citation.setting == "link":
            fate = self.paths.fate_after_note_moved(citation, written.path, here, written.commit)
        if fate is None:
            return None
        return self._with_fate(note, citation, "moved" if fate.moved_to else "deleted", fate)

    def _judge_link(self, note: Note, link: DeadLink, written: Written) -> Problem:
        plain, citation, here = _dead_link(note, link), link.citation, self._git_path(note.file)
        fate = None
        if link.wiki:
            fate = self.paths.fate_of_note(citation.target, here)
        elif link.target and here:
            fate = self.paths.last_fate(citation, here)
            if fate is None and written.commit:
                fate = self.paths.fate_after_note_moved(citation, written.path, here, written.commit)
        if fate is None:
            is_new = written.uncommitted or (link.target and self._git_path(link.target) in self.history.files)
            return _done_by(plain, self.history.now if is_new else written.commit if written.exact else None)
        problem = self._with_fate(note, citation, plain.kind, fate)
        if written.exact and written.commit and written.commit.order > fate.change.commit.order:
            problem = _done_by(problem, written.commit)  # it was dead when it was written
        if link.wiki and fate.moved_to:
            new = (
                fate.moved_to.removeprefix(f"{fate.was.base}/")
                if "/" in citation.target
                else posixpath.basename(fate.moved_to)
            )
            new = new if citation.text.endswith(".md") else new.removesuffix(".md")
            problem = replace(problem, fix=new if problem.fix and new != citation.text else None)
        return problem

    def _with_fate(self, note: Note, citation: Citation, kind: ProblemKind, fate: Fate) -> Problem:
        line = note.lines[citation.line]
        fix = spelling(citation, fate, self.paths.root)
        # "`a.py` becomes `b.py`" must not end up as "`b.py` becomes `b.py`".
        names_both = fix is not None and any(
            other.line == citation.line and other.text == fix for other in note.citations
        )
        problem = replace(
            _problem(note, citation, kind, group=f"path:{self._stored(self.paths.widest_gone(fate.was.path))}"),
            target=self._stored(fate.was.path) + "/" * (fate.was.path not in self.history.changes),
            moved_to=self._stored(fate.moved_to) if fate.moved_to else "",
            fix=None if names_both or "\ufffd" in line else fix,
        )
        return _done_by(problem, fate.change.commit)

    def _addition(self, stored: str) -> Commit | None:
        """The commit that brought a note, which for one that git does not have yet is the one to come."""
        path = self._git_path(stored)
        additions = [change.commit for change in self.history.changes.get(path, []) if not change.old]
        return max(additions, key=lambda commit: commit.order, default=None)

    def _drop_ignored(self, outcomes: list[Outcome]) -> None:
        """A file that git ignores now may well be there on its owner's machine."""
        targets = {problem.target for outcome in outcomes for problem in outcome.problems if problem.target}
        asked = {
            self._git_path(target) + "/" * target.endswith("/"): target for target in targets if self._git_path(target)
        }
        hidden = {asked.get(path) for path in ignored(self.history.repository, asked)}
        for outcome in outcomes:
            outcome.problems = [problem for problem in outcome.problems if problem.target not in hidden]

    def _git_path(self, path: str | Path) -> str:
        """Empty for the top, and for what lies outside."""
        whole = self.project.root / path
        return "" if whole == self.top or not whole.is_relative_to(self.top) else whole.relative_to(self.top).as_posix()

    def _stored(self, git_path: str) -> str:
        return posixpath.relpath(self.top / git_path, self.project.root)


def _name_of(citation: Citation) -> str:
    return cited_script(citation.target) or citation.target


def _mention(note: Note, citation: Citation) -> Mention:
    return Mention(note.lines[citation.line].strip(), citation.text)


def _problem(note: Note, citation: Citation, kind: ProblemKind, *, group: str) -> Problem:
    return Problem(
        memory_id=note.memory.id,
        path=note.memory.path,
        line=citation.line + 1,
        kind=kind,
        cited=citation.text,
        spans=((citation.start, citation.end),),
        group=group,
        key=problem_key(note.lines[citation.line], citation.text),
    )


def _dead_link(note: Note, link: DeadLink) -> Problem:
    kind: ProblemKind = "index" if note.is_index and link.citation.target else "link"
    group = f"path:{link.target}" if link.target else f"link:{link.citation.text}"
    return replace(_problem(note, link.citation, kind, group=group), target=link.target, moved_to=link.namesake)


def _unlisted(note: Note, path: str) -> Problem:
    below = posixpath.relpath(path, posixpath.dirname(note.memory.path) or ".")
    return Problem(
        memory_id=note.memory.id,
        path=note.memory.path,
        line=note.last_line + 1,
        kind="index",
        cited=below,
        spans=(),
        target=path,
        group=f"index:{note.memory.path}",
        key=problem_key("", below),
    )


def _done_by(problem: Problem, commit: Commit | None) -> Problem:
    if commit is None or not commit.id:
        return replace(problem, uncommitted=commit is not None)
    subject = "".join(filter(str.isprintable, commit.subject[:200]))
    return replace(problem, commit=commit.id, time=commit.time, subject=subject, uncommitted=False)


def _tidied(problems: list[Problem]) -> list[Problem]:
    """In the order of the text, and one for each thing on a line. An entry that only needs mending lists its note."""
    relinked = {problem.moved_to for problem in problems if problem.kind == "index" and problem.fix}
    merged: dict[tuple[int, str], Problem] = {}
    for problem in problems:
        key = problem.line, problem.cited if problem.fix else problem.target or problem.cited
        if earlier := merged.get(key):
            if earlier.cited == problem.cited and earlier.fix == problem.fix:
                merged[key] = replace(earlier, spans=earlier.spans + problem.spans)
        elif problem.spans or problem.target not in relinked:
            merged[key] = problem
    return sorted(merged.values(), key=lambda problem: (problem.line, not problem.spans, problem.spans))
