"""The one place that decides what an agent may see."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Protocol

from memtui.engine.base.errors import NotFound, StoreError, UnreadableFile
from memtui.engine.base.memory import Memory, Metadata, Ref
from memtui.engine.base.paths import join_path
from memtui.engine.base.text_files import content_hash, decode, split_lines
from memtui.engine.base.words import fold, words_of
from memtui.engine.library import Library
from memtui.engine.recalling.screening import screened
from memtui.engine.recalling.view import View
from memtui.engine.search.query import UNDRIFTED, Filter, parse_query
from memtui.engine.search.results import Hit, SearchOptions, SearchResults
from memtui.engine.sources.active_folder import active_folder
from memtui.engine.sources.program import INDEX_FILE
from memtui.engine.sources.source import DEFAULT_FOLDER

if TYPE_CHECKING:
    from memtui.engine.findings.finding import Finding
    from memtui.engine.search.passages.context import Context

_SNIPPET_CHARACTERS = 200
_KEPT_CHARACTERS = 1_500_000


class Missing(NotFound):
    """What an agent asked for does not exist, or is withheld.

    The front end adds how to find what there is.
    """

    def __init__(self, kind: Literal["memory", "folder", "checkpoint"], message: str) -> None:
        super().__init__(message)
        self.kind = kind


class Owned(Protocol):
    """A memory or a fact."""

    @property
    def scope(self) -> str: ...

    @property
    def sensitivity(self) -> str: ...


class Gate:
    """A library as an agent sees it: one scope, and the sensitivities that the user allows.

    No scope is a scope too. What is withheld is treated as if it did not exist, in counts and
    errors as well.
    """

    def __init__(self, library: Library, scope: str | None = None) -> None:
        agents = library.settings.agents
        self.library = library
        self.scope = " ".join((agents.scope if scope is None else scope).split())
        self.sensitivities: tuple[str, ...] = ("public",)
        if agents.allow_private:
            self.sensitivities += ("private",)
        if agents.allow_secret:
            self.sensitivities += ("secret",)
        #: The one that was used longest ago comes first.
        self._views: dict[int, View] = {}

    @property
    def filters(self) -> tuple[Filter, ...]:
        """The filters that keep what is withheld out of a search's ranking and counts."""
        scopes = [self.scope] if self.scope else self.library.catalog.label_counts("scope")
        return (
            Filter("sensitivity", self.sensitivities),
            Filter("withheld", ("yes",), negated=True),
            Filter("scope", tuple(f"={scope}" for scope in scopes), negated=not self.scope),
        )

    def admits(self, item: Owned) -> bool:
        if isinstance(item, Metadata) and item.withheld:
            return False
        return item.sensitivity in self.sensitivities and fold(item.scope) == fold(self.scope)

    def ids(self, *filters: Filter) -> set[int]:
        return self.library.matching((*self.filters, *filters))

    def memories(self, *filters: Filter) -> list[Memory]:
        return list(filter(self.admits, self.library.memories(sorted(self.ids(*filters)))))

    def search(self, query: str, *filters: Filter, **options: Any) -> SearchResults:
        if any(entry.name == "is" for entry in parse_query(query, 0).filters):
            unseen = (self.library.checks.drifted() & self.ids()) - self.drifted()
            filters += (Filter(UNDRIFTED, tuple(map(str, unseen))),)
        results = self.library.search(
            query, SearchOptions(filters=(*self.filters, *filters), **options)
        )
        hits = [
            hit
            for hit in results.hits
            if self.admits(hit.memory) and not self._matches_withheld_line(hit)
        ]
        results.total -= len(results.hits) - len(hits)
        results.hits = hits
        return results

    def context(
        self, query: str, budget: int = 1500, *filters: Filter, **options: Any
    ) -> "Context":
        """The best passages of the best memories, in at most `budget` tokens.

        Keywords are as for `search`.
        """
        from memtui.engine.search.passages.context import Screened, build_context, memories_for

        limit = memories_for(budget)
        results = self.search(
            query, *filters, limit=limit, passages=True, good_first=True, **options
        )
        texts = {
            view.id: Screened(
                view.title,
                view.name(view.memory.path),
                screened(view.document.text),
                self.warning(view),
            )
            for view in self.views(hit.memory for hit in results.hits)
        }
        return build_context(query, budget, results, texts)

    def view(self, memory: Memory) -> View | None:
        """A memory as an agent may see it. None if it is withheld, or may be by now."""
        # A hook may answer before the index has caught up with a setting.
        overrides = self.library.catalog.overrides(memory.id) if memory.foreign else {}
        setting = overrides.get("sensitivity", "public")
        if not self.admits(memory) or setting not in self.sensitivities:
            return None
        try:
            data = self.library.catalog.read(memory)
            if content_hash(data) != memory.hash:
                return None
            if is_index(memory):  # what it may show depends on the other memories
                text = decode(data, memory.encoding).text
                return View(memory, text, self._lines_about_withheld(memory, text))
            return self._kept_view(memory, data)
        except UnreadableFile:
            return None

    def views(self, memories: Iterable[Memory]) -> list[View]:
        return list(filter(None, map(self.view, memories)))

    def get(self, ref: Ref) -> View:
        """The view of a memory. One error serves for withheld, forgotten and unknown ones."""
        try:
            view = self.view(self.library.get(ref))
        except NotFound:
            view = None
        if view is None:
            raise Missing("memory", f"There is no memory {ref}.")
        return view

    def findings(self, view: View) -> list[dict[str, Any]]:
        """What the last check found, as in `check --json`, and whether it is `superseded`."""
        findings = []
        if notice := self.library.checks.supersession(view.id):
            successor = (
                notice.successor.id if notice.successor and self.admits(notice.successor) else None
            )
            message = f"says it is replaced by #{successor}" if successor else "says it is replaced"
            findings.append(
                {
                    "line": notice.line,
                    "kind": "superseded",
                    "successor": successor,
                    "message": message,
                }
            )
        for problem in self._problems(view):
            where = {"line": problem.line, "kind": problem.kind, "commit": problem.commit}
            cited = "" if problem.verdict else problem.cited  # a whole statement, not yet screened
            texts = {"cited": cited, "fix": problem.fix, "message": problem.evidence}
            findings.append(
                where | {key: text and screened(view.name(text)) for key, text in texts.items()}
            )
        return findings

    def warning(self, view: View, shown: str = "") -> str:
        """The findings in a few words, those about the text that is `shown` first.

        Empty if there are none.
        """
        from memtui.engine.findings.code.report import in_few_words
        from memtui.engine.findings.finding import QUIET_KINDS

        findings = [
            finding for finding in self.findings(view) if finding["kind"] not in QUIET_KINDS
        ]
        findings.sort(key=lambda finding: finding.get("cited", "") not in shown)
        return in_few_words(finding["message"] for finding in findings)

    def drifted(self) -> set[int]:
        """The memories with a problem that an agent may know of."""
        views = self.views(self.library.memories(self.library.checks.drifted()))
        return {view.id for view in views if self._problems(view)}

    def folder_to_save_in(self) -> str:
        """The active folder, else that of the latest memory that the agent can see."""
        current = (
            Filter("source", ("specs",)),
            Filter("folder", ("z_archive", "/."), negated=True),
        )
        latest = (
            hit.memory.folder for hit in self.search("", *current, mode="keyword", limit=1).hits
        )
        active = active_folder(self.library.store.project, self.library.settings)
        return active or next(
            (folder for folder in latest if not folder.startswith(".")), DEFAULT_FOLDER
        )

    def admits_stored(self, memory_id: int, path: str, content: str) -> bool:
        """Whether an agent could see the version in the history that has this hash."""
        from memtui.engine.markdown.metadata import read_metadata
        from memtui.engine.sources.documents import read_document

        try:
            metadata = read_metadata(
                read_document(self.library.history.stored_text(content)), path, 0
            )[0]
        except (StoreError, UnreadableFile):
            return False
        return self.admits(
            metadata.with_overrides(self.library.catalog.overrides(memory_id), foreign=False)
        )

    def known_ids(self, among: set[int]) -> set[int]:
        """Those of the ids that an agent can see, or could when they were forgotten."""
        gone = (lost for lost in self.library.history.forgotten() if lost.id in among)
        return (self.ids() & among) | {
            m.id for m in gone if self.admits_stored(m.id, m.path, m.state.hash)
        }

    def _kept_view(self, memory: Memory, data: bytes) -> View:
        """The view of these very bytes. It is kept, so that they are screened only once."""
        view = self._views.pop(memory.id, None)
        if view is None or view.memory.hash != memory.hash:
            view = View(memory, decode(data, memory.encoding).text)
            size = sum(len(kept.stored_text) for kept in self._views.values())
            while size > _KEPT_CHARACTERS:
                size -= len(self._views.pop(next(iter(self._views))).stored_text)
        view.memory = memory
        self._views[memory.id] = view
        return view

    def _problems(self, view: View) -> "list[Finding]":
        problems = self.library.checks.findings([view.id])
        return [problem for problem in problems if not self._tells_of_withheld(view, problem)]

    def _tells_of_withheld(self, view: View, problem: "Finding") -> bool:
        if problem.line - 1 in view.withheld_lines:
            return True
        library = self.library
        paths = [
            path
            for path in (problem.target, problem.moved_to)
            if path and library.catalog.is_memory(path)
        ]
        memories = [library.get(str(library.root / path)) for path in paths]
        # It would tell which headings the other memory has.
        if problem.kind == "link" and "#" in problem.cited:
            from memtui.engine.sources.documents import read_document

            places = {(problem.line - 1, start) for start, _ in problem.spans}
            links = library.links.of(view.id, read_document(view.stored_text))
            ids = [
                to.id for link, to in links if to.id and (link.line, link.target_span[0]) in places
            ]
            memories += library.memories(ids)
        return not all(map(self.admits, memories))

    def _lines_about_withheld(self, index: Memory, text: str) -> set[int]:
        if not (withheld := self.library.catalog.rank_fields().keys() - self.ids()):
            return set()
        from memtui.engine.sources.withheld_lines import lines_naming

        root = self.library.root
        paths = (
            join_path(root, file.path)
            for file in self.library.catalog.files()
            if file.id in withheld
        )
        return lines_naming(split_lines(text), join_path(root, index.path), paths)

    def _matches_withheld_line(self, hit: Hit) -> bool:
        """Whether a hit in an index matches only in a line about a withheld memory.

        If it matches elsewhere, its snippet is cut down to that line.
        """
        view = self.view(hit.memory) if is_index(hit.memory) else None
        if not (view and view.withheld):
            return False
        words = words_of(" ".join(hit.snippet.words))
        matching = (
            number
            for number, line in enumerate(view.lines)
            if not set(words_of(line)).isdisjoint(words)
        )
        line = next(matching, None)
        text = "" if line is None else view.lines[line][:_SNIPPET_CHARACTERS]
        hit.snippet = hit.snippet._replace(text=text, highlights=(), line=line or 0)
        return bool(words) and (line is None or view.reveals(" ".join(words)))


def is_index(memory: Memory) -> bool:
    """Whether it is a `MEMORY.md`, whose lines are about other memories."""
    return os.path.basename(memory.path) == INDEX_FILE
