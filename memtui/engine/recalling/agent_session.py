"""What one agent reads and changes, all of it through its gate."""

from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from memtui.engine.base.credentials import MASK, mask_credentials
from memtui.engine.base.errors import Conflict, InvalidInput, SectionNotFound
from memtui.engine.base.memory import Memory
from memtui.engine.base.text_files import clean_text
from memtui.engine.editing.fields import checked_fields
from memtui.engine.editing.save.ownership import with_ownership
from memtui.engine.editing.save.saver import Saved
from memtui.engine.findings.proposal import Proposal
from memtui.engine.history.operation import Operation
from memtui.engine.markdown.sections import list_sections
from memtui.engine.recalling.gate import Gate, Missing
from memtui.engine.recalling.screening import REDACTED, screened
from memtui.engine.recalling.view import View
from memtui.engine.search.learning import record_load
from memtui.engine.search.passages.context import Context
from memtui.engine.search.passages.loading import condensed_excerpt, excerpt_of
from memtui.engine.search.query import Filter
from memtui.engine.search.results import SearchResults
from memtui.engine.sources.documents import read_document
from memtui.engine.upkeep import Fact, Facts
from memtui.engine.upkeep.facts import checked_fact

_MOST_SECTIONS = 40
_BYTES_PER_TOKEN = 4


class Page(NamedTuple):
    """A memory or section, cut to a budget."""

    section: str
    text: str
    #: If it was cut: the character at which the rest starts, and the sections that can be asked for
    #: instead.
    next_offset: int | None
    sections: list[str]


class AgentSession:
    """One agent's use of the memories.

    It lasts as long as the agent's connection, and remembers what the agent has been shown.
    """

    def __init__(self, gate: Gate, *, count_loads: bool = True) -> None:
        self.gate = gate
        self.library = gate.library
        self.count_loads = count_loads
        self._last_search: tuple[str, set[int]] = ("", set())
        self._loaded: dict[int, str] = {}
        # Files are indexed as they appear, so "new" and "updated" can only mean: since the agent
        # last heard.
        self._reported: dict[int, str] = {
            file.id: file.hash for file in self.library.catalog.files()
        }

    def search(self, query: str, *filters: Filter, **options: Any) -> SearchResults:
        results = self.gate.search(query, *filters, good_first=True, **options)
        if results.problems:
            raise InvalidInput(" ".join(results.problems))
        self._last_search = query, {hit.memory.id for hit in results.hits}
        return results

    def context(self, query: str, budget: int, *filters: Filter) -> Context:
        context = self.gate.context(query, budget, *filters)
        if context.results.problems:
            raise InvalidInput(" ".join(context.results.problems))
        return context

    def outdated(self) -> set[int]:
        """Check the memories against the code.

        Returns those with a problem, or that say they are replaced.
        """
        checks = self.library.checks
        checks.run()
        return self.gate.drifted() | (checks.superseded() & self.gate.ids())

    def newest_in(self, folder: str) -> View:
        for value in (f"={folder}", folder):
            found = self.gate.search("", Filter("folder", (value,)), mode="keyword", limit=1)
            if found.hits:
                return self.gate.get(found.hits[0].memory.id)
        raise Missing("folder", f"There are no memories in the folder {folder!r}.")

    def neighbours(self, memory: Memory) -> list[int]:
        """The memories just before and after it in its folder."""
        rank_fields = self.library.catalog.rank_fields()
        ids = sorted(
            self.gate.ids(Filter("folder", (f"={memory.folder}",))),
            key=lambda key: (rank_fields[key].day, key),
        )
        place = ids.index(memory.id) if memory.id in ids else 0
        return [key for key in ids[max(0, place - 1) : place + 2] if key != memory.id]

    def load(
        self,
        view: View,
        section: str = "",
        *,
        tokens: int | None = None,
        offset: int = 0,
        condensed: bool = False,
    ) -> Page:
        settings = self.library.settings
        entries = [entry for entry in list_sections(view.document) if not entry.template]
        names = [
            view.quote(e.name) for e in entries if e.level <= 2 or len(entries) <= _MOST_SECTIONS
        ][:_MOST_SECTIONS]
        try:
            excerpt = excerpt_of(
                view.memory,
                view.document,
                section,
                template=settings.load.template and not condensed,
            )
        except SectionNotFound:
            choice = (
                f"Use one of: {', '.join(names)}."
                if names
                else "It has no sections, so load all of it."
            )
            raise SectionNotFound(
                f"Memory {view.id} has nothing under {section!r}. {choice}", names
            ) from None
        if condensed:
            excerpt = condensed_excerpt(excerpt, view.document)
        rest = screened(excerpt.text)[offset:]
        most_tokens = tokens or settings.agents.load_tokens
        text = rest.encode()[: most_tokens * _BYTES_PER_TOKEN].decode(errors="ignore")
        if text != rest and "\n" in text[len(text) // 2 :]:
            text = text[: text.rindex("\n") + 1]
        self._loaded[view.id] = view.memory.hash
        if self.count_loads and not offset and not self.library.store.read_only:
            query, found = self._last_search
            record_load(
                self.library.catalog,
                view.memory,
                mask_credentials(query) if view.id in found else "",
            )
        title = view.quote(excerpt.section_title)
        if text == rest:
            return Page(title, text, None, [])
        return Page(title, text, offset + len(text), names)

    def updated(self, memory: Memory) -> datetime:
        """When its file last changed, or its text was last saved again."""
        if memory.changed:  # git knows better than a checkout's file time
            return max(memory.changed, datetime.fromtimestamp(memory.refreshed or 0))
        with suppress(OSError, OverflowError, ValueError):
            written = self.library.store.project.absolute(memory.path).stat().st_mtime
            return max(memory.date, datetime.fromtimestamp(max(written, memory.refreshed or 0)))
        return memory.date

    def embed_now(self, memory_id: int) -> bool:
        """Embed a memory if the model is loaded, and return whether that was done."""
        if not self.library.embeddings.embedder.is_loaded:
            return False
        self.library.embeddings.catch_up(only=[memory_id])
        return memory_id not in self.library.embeddings.due()

    def embedding_states(self) -> Counter[str]:
        states = dict.fromkeys(self.library.embeddings.due(), "pending")
        states |= {failure.id: failure.status for failure in self.library.embeddings.failures()}
        return Counter(states.get(memory_id, "success") for memory_id in self.gate.ids())

    def cleanup_proposal(self) -> Proposal:
        """Judged among what the agent can see, so that no withheld memory is named as a twin."""
        proposal = self.library.cleanup.propose(check=False, among=self.gate.ids())
        drifted = self.gate.drifted()
        proposal.findings = [
            one for one in proposal.findings if one.reason != "drifted" or one.memory.id in drifted
        ]
        return proposal

    def news(self, memories: Iterable[Memory]) -> dict[int, str]:
        """Whether each is `indexed`, `updated` or `unchanged` since the agent last heard."""
        news = {}
        for memory in memories:
            known = self._reported.get(memory.id)
            if known is None:
                news[memory.id] = "indexed"
            else:
                news[memory.id] = "unchanged" if known == memory.hash else "updated"
            self._reported[memory.id] = memory.hash
        return news

    def save(
        self, text: str, *, folder: str = "", ttl_days: float | None = None, **fields: object
    ) -> Saved:
        """Save into the gate's scope.

        Of what an agent may not read, it is told of nothing alike.
        """
        document = read_document(clean_text(text[: self.library.settings.limits.file_bytes]))
        values: dict[str, Any] = with_ownership(
            document, checked_fields(fields | {"scope": self.gate.scope})
        )
        saved = self.library.saver.save(
            text,
            folder=folder or self.gate.folder_to_save_in(),
            ttl_days=ttl_days,
            dedup=values.get("sensitivity", "public") in self.gate.sensitivities,
            **values,
        )
        self._reported[saved.memory.id] = self._loaded[saved.memory.id] = saved.memory.hash
        return saved

    def update(self, view: View, *, text: str | None = None, **fields: Any) -> Operation | None:
        if text is not None:
            if self._loaded.get(view.id, view.memory.hash) != view.memory.hash:
                raise Conflict(
                    f"Memory {view.id} has changed since you loaded it. Load it again, "
                    "then update it."
                )
            if any(mark in text and mark not in view.stored_text for mark in (MASK, REDACTED)):
                raise InvalidInput(
                    "The text holds a masked or redacted passage, and saving it would destroy the original. "
                    "Save a new memory instead, or ask the user to edit this one."
                )
            if view.withheld:
                raise InvalidInput(
                    f"Memory {view.id} cannot be replaced as a whole, so ask the user to edit it."
                )
            if read_document(text).frontmatter:
                raise InvalidInput(
                    "Give the text without frontmatter, and set fields through the other arguments."
                )
        is_current = self._loaded.get(view.id) == view.memory.hash
        operation = self.library.editor.set([view.memory], text=text, **fields)
        if is_current:
            self._loaded[view.id] = self.library.get(view.id).hash
        self.news(self.library.memories([view.id]))
        return operation

    def facts(
        self, subject: str | None = None, predicate: str | None = None, object: str | None = None
    ) -> list[Fact]:
        """The facts that the agent may see. One is withheld with the memory that it came from."""
        facts = list(
            filter(self.gate.admits, Facts(self.library).query(subject, predicate, object))
        )
        sources = self.gate.known_ids({fact.memory_id for fact in facts if fact.memory_id})
        return [fact for fact in facts if not fact.memory_id or fact.memory_id in sources]

    def store_fact(
        self, subject: str, predicate: str, object: str, confidence: float, source: int | None
    ) -> int:
        """Store a fact and return its id. Repeating a withheld one leaves that as it is."""
        facts = Facts(self.library)
        origin = self.gate.get(source).id if source else None
        key = checked_fact(subject, predicate, object, confidence, self.gate.scope, "public", 0).key
        twins = {fact.id for fact in facts.query(subject, predicate, object) if fact.key == key}
        if withheld := twins - {fact.id for fact in self.facts(subject, predicate, object)}:
            return min(withheld)
        return facts.add(
            subject, predicate, object, confidence=confidence, source=origin, scope=self.gate.scope
        ).id
