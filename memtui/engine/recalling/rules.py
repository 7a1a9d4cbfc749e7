"""Give an agent the rules for a path that its client does not load by itself."""

import posixpath
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from memtui.engine.base.paths import real_path
from memtui.engine.base.words import fold
from memtui.engine.markdown.citations import citations_in
from memtui.engine.markdown.statements import Statement
from memtui.engine.recalling.briefing import Recalled
from memtui.engine.recalling.gists import sentences_of, shortened
from memtui.engine.recalling.recall import Recall
from memtui.engine.recalling.screening import screened
from memtui.engine.recalling.startups import Said, Startups, said_in
from memtui.engine.recalling.subjects import ClientStart, RuleMatch
from memtui.engine.recalling.tool_matches import states_rule
from memtui.engine.recalling.view import View

# A rule is given whole if it can be, so the rules of one call may fill this much of the reply.
_SHARE_OF_REPLY = 0.7


class UnloadedRules:
    """The instruction files of a project, less what one client has loaded."""

    def __init__(self, recall: Recall, startups: Startups, start: ClientStart) -> None:
        self.recall = recall
        self.gate = recall.gate
        self.project = recall.library.store.project
        self.client = start.client
        self._startups = startups
        self._said: set[Said] = set()
        self._visited: set[str] = set()
        self._startup = startups.of(start.client, self._existing(start.folder)).startup

    def is_loaded(self, path: str) -> bool:
        """Whether the client loads all of a file as it starts."""
        return self._startup.loads(path)

    def prepare(self, memory_id: int) -> None:
        """Do the slow part of `choose` for one rule. The gate keeps the view, and so the result."""
        self._visit(self._startup.start.folder.as_posix())
        for view in self.gate.views(self.recall.library.memories([memory_id])):
            for statement in said_in(view.document):
                _screened_line(statement)

    def choose(
        self, matches: list[RuleMatch], opened: Mapping[int, str], limit: int
    ) -> dict[int, Recalled | None]:
        """What to give of each rule, or None for nothing. Those past the limit are left for later.

        `opened` has, by a rule's id, a file in its scope that the client's own tools have read.
        """
        ids = list(dict.fromkeys(match.id for match in matches))
        now = self.recall.library.store.clock()
        memories = self.recall.library.memories(ids)
        current = (one for one in memories if one.tier != "deprecated" and not one.has_expired(now))
        views = {view.id: view for view in self.gate.views(current)}
        self._visit(self._startup.start.folder.as_posix())
        for view in views.values():
            if view.id in opened:
                self._add_if_loaded_later(view, opened[view.id])
        chosen: dict[int, Recalled | None] = {}
        for memory_id in ids:
            if sum(recalled is not None for recalled in chosen.values()) == limit:
                break
            own = [match for match in matches if match.id == memory_id]
            chosen[memory_id] = self._rest_of(views[memory_id], own) if memory_id in views else None
        self._fit([recalled for recalled in chosen.values() if recalled])
        return chosen

    def _add_if_loaded_later(self, view: View, opened: str) -> None:
        if self._startup.loads_later(view.memory.path):
            self._said.update(said_in(view.document).values())
        else:  # but it may load a file there that imports this one, or is a link to it
            self._visit(posixpath.dirname(opened))

    def _visit(self, folder: str) -> None:
        """Count as said all that the client loads in a folder."""
        if folder not in self._visited:
            self._visited.add(folder)
            self._said |= self._startups.of(self.client, self._existing(folder)).said

    def _existing(self, folder: str) -> Path:
        """The folder itself, or the root if it is gone or outside the project."""
        place = Path(real_path(self.project.root / folder))
        return (
            place
            if place.is_relative_to(self.project.root) and place.is_dir()
            else self.project.root
        )

    def _rest_of(self, view: View, matches: list[RuleMatch]) -> Recalled | None:
        statements = view.document.statements
        if all(match.cited for match in matches):
            statements = _citing(view, matches)
        said = said_in(view.document)
        new = [one for one in statements if not one.is_frame and said[one] not in self._said]
        new = [one for one in new if not _only_imports(one)]
        if not new:
            return None
        # Each client's rule file is often a copy of another's.
        self._said.update(said[one] for one in new)
        path = view.name(view.memory.path)
        return self.recall.entry(view, "rule", screened(f"{path}: {_on_one_line(new)}"))

    def _fit(self, rules: list[Recalled]) -> None:
        """Shorten the longest, by no more than it takes for all to fit."""
        room = int(self.recall.settings.hook_characters * _SHARE_OF_REPLY)
        for place, rule in enumerate(sorted(rules, key=lambda rule: len(rule.text))):
            rule.text = shortened(rule.text, max(0, room) // (len(rules) - place))
            room -= len(rule.text.encode())


def _only_imports(statement: Statement) -> bool:
    return all(word.startswith("@") for word in statement.content.split())


def _citing(view: View, matches: Iterable[RuleMatch]) -> list[Statement]:
    """The statements that cite a file or state a rule about its folder, and those under them."""
    document = view.document
    is_exact = {match.cited: match.is_exact for match in matches}
    found: set[Statement] = set()
    for citation in citations_in(document, names=False):
        target = fold(citation.target.rstrip("/"))
        statement = document.statement_at(citation.line) if target in is_exact else None
        if statement:
            whole = document.statements_between(statement.start, statement.end_with_children)
            found.update(one for one in whole if is_exact[target] or states_rule(one.content))
    return sorted(found, key=lambda statement: statement.start)


def _on_one_line(statements: list[Statement]) -> str:
    """With their headings and lead-ins, without which an item under `Never:` reads as advice."""
    needed = {one for statement in statements for one in (*statement.ancestors, statement)}
    in_order = sorted((one for one in needed if one.level != 1), key=lambda one: one.start)
    return " ".join(map(_screened_line, in_order))


@lru_cache(maxsize=8192)
def _screened_line(statement: Statement) -> str:
    """Each is screened apart, so that one that instructs the model takes no others with it."""
    return screened(" ".join(sentences_of(statement)))
