"""What the finders of whole memories look at: the memories, their ages and their use."""

from collections import Counter
from collections.abc import Collection, Iterable
from functools import cached_property

from memtui.engine.base.clock import DAY, day_number, day_number_at
from memtui.engine.base.memory import Memory
from memtui.engine.findings.finding import Offer
from memtui.engine.index.links.graph import Links
from memtui.engine.index.links.resolver import Resolver
from memtui.engine.sources.program import INDEX_FILE
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.database import read_meta
from memtui.engine.storage.tables.dates import last_commits
from memtui.engine.storage.tables.usage import AgentUse, read_agent_use

_REMOVE = (Offer("remove"),)
_REMOVE_IN_BULK = (Offer("remove", sure=True),)


class Survey:
    """Some memories at one moment, judged as if there were no others.

    Each fact is worked out when a finder first asks for it.
    """

    def __init__(
        self, catalog: Catalog, memories: Iterable[Memory], preferred: Collection[int] = ()
    ) -> None:
        self.catalog = catalog
        self.store = catalog.store
        self.settings = catalog.store.settings.cleanup
        self.now = self.store.clock()
        self._today = day_number_at(self.now)
        self.memories = {memory.id: memory for memory in memories if not memory.is_user_note}
        #: The copies that the user has chosen to keep.
        self.preferred = set(preferred)
        #: Those with no text of their own to compare: symbolic links, and the empty notes and
        #: exact copies that have been found so far.
        self.settled = catalog.symlinks()

    @cached_property
    def notes(self) -> dict[int, Memory]:
        """The memories that may be judged as a whole. Of the others, only lines can be wrong."""
        return {
            memory_id: memory
            for memory_id, memory in self.memories.items()
            if not (
                memory.is_instructions or memory.withheld or memory.path.endswith(f"/{INDEX_FILE}")
            )
        }

    @cached_property
    def kept(self) -> set[int]:
        """The memories that someone chose to keep in a review, lately enough to count."""
        usages = self.catalog.usage().items()
        return {memory_id for memory_id, usage in usages if (usage.kept_until or 0) > self.now}

    @cached_property
    def generated(self) -> set[int]:
        """The memories that have a generator's template."""
        return set(self.catalog.with_template())

    @cached_property
    def superseded(self) -> set[int]:
        """The notes that say they are replaced."""
        return {key for key in self.catalog.labelled("is", "superseded") if key in self.notes}

    @cached_property
    def resolver(self) -> Resolver:
        return Links(self.catalog).resolver()

    @cached_property
    def agent_use(self) -> dict[int, AgentUse]:
        return read_agent_use(self.store.state)

    @cached_property
    def uses(self) -> Counter[int]:
        """How often each memory was loaded, given to an agent or read by one."""
        uses = Counter({key: usage.loads for key, usage in self.catalog.usage().items()})
        uses.update({key: use.given + use.read for key, use in self.agent_use.items()})
        return uses

    @cached_property
    def counting_since(self) -> float:
        """When loads were first counted."""
        return float(read_meta(self.store.state, "counting_since"))

    @property
    def loads_are_meaningful(self) -> bool:
        """Whether loads have been counted for long enough. An old store starts with none at all."""
        if not self.store.settings.load.count:
            return False
        return self.now - self.counting_since >= self.settings.stale_days * DAY

    def age(self, memory: Memory) -> float:
        """Days since it was written, changed, committed or saved again. 0 if nobody knows."""
        if memory.undated:
            return 0
        day = day_number(memory.last_change)
        if touched := max(memory.refreshed or 0, self._last_commits.get(memory.id, 0)):
            day = max(day, day_number_at(touched))
        return self._today - day

    def count_backlinks(self, memory: Memory) -> int:
        """How many of the other memories link to this one."""
        if memory.id not in self._named_in_links:
            return 0
        sources = Links(self.catalog).backlinks(memory.id, self.resolver)
        return sum(source in self.memories for source in sources)

    @cached_property
    def _last_commits(self) -> dict[int, int]:
        return last_commits(self.store.index)

    @cached_property
    def _named_in_links(self) -> set[int]:
        return Links(self.catalog).named_in_links()


def removal(memory: Memory) -> tuple[Offer, ...]:
    """The offer to remove a memory for a reason that needs no judgement, unless it is protected."""
    return _REMOVE if memory.protected else _REMOVE_IN_BULK


def is_leaving(memory: Memory) -> bool:
    """Whether someone has said that a memory is not meant to last."""
    return bool(memory.expires) or memory.tier in ("temporary", "deprecated")
