"""Run a search from end to end: parse, filter, pick a mode, rank, and cut a page."""

import time
from collections import Counter
from functools import lru_cache
from typing import TYPE_CHECKING

from memtui.engine.clock import day_number_at
from memtui.engine.config.search_settings import MODES, PROFILES
from memtui.engine.embedding.model import Embedder
from memtui.engine.errors import InvalidInput, ModelUnavailable, did_you_mean
from memtui.engine.memory import Memory
from memtui.engine.searching.evidence import ConceptEvidence, Evidence
from memtui.engine.searching.filters import allowed_ids
from memtui.engine.searching.keywords import KeywordIndex
from memtui.engine.searching.orders import Listing, Order, RankedOrder, sort_ids
from memtui.engine.searching.query import Filter, Query, parse_query
from memtui.engine.searching.ranking import PROFILE_CLASSES, Priors
from memtui.engine.searching.results import Cluster, Hit, SearchOptions, SearchResults
from memtui.engine.storing.catalog import Catalog
from memtui.engine.storing.database import transaction
from memtui.engine.words import content_words

if TYPE_CHECKING:
    from memtui.engine.searching.vectors import Similarities, VectorIndex

CLUSTER_HITS = 5


class Searcher:
    """Keeps what can be reused between searches, and drops it when the index changes."""

    def __init__(self, catalog: Catalog, embedder: Embedder) -> None:
        self.catalog = catalog
        self.store = catalog.store
        self.settings = catalog.store.settings
        self.embedder = embedder
        self._vectors: VectorIndex | None = None
        # The argument of each is only a version: a new one evicts the old value.
        self._keyword_index = lru_cache(maxsize=1)(lambda _version: KeywordIndex(catalog))
        self._priors = lru_cache(maxsize=1)(lambda _version, decay: Priors(catalog, decay))
        self._newest_first = lru_cache(maxsize=1)(lambda _version: sort_ids(catalog, catalog.standings(), "date"))
        self._query_vector = lru_cache(maxsize=32)(lambda text: embedder.embed(text, query=True))

    @property
    def keywords(self) -> KeywordIndex:
        return self._keyword_index(self.catalog.version)

    @property
    def vectors(self) -> "VectorIndex":
        from memtui.engine.searching.vectors import VectorIndex

        if self._vectors is None or self._vectors.generation != self.store.generation:
            self._vectors = VectorIndex(self.store, self.embedder.key)
        return self._vectors

    def search(self, text: str, options: SearchOptions) -> SearchResults:
        started = time.perf_counter()
        self._validate(text, options)
        query = parse_query(text, day_number_at(self.store.clock()))
        mode, why_not = self.choose_mode(options.mode, load=bool(query.concepts), wait=options.wait_for_model)
        results = SearchResults(
            query=text,
            mode=mode,
            profile=options.profile or self.settings.ranking.profile,
            limit=options.limit or self.settings.search.page_size,
            ranked=bool(query.concepts),
            problems=query.problems,
            notices=[*query.hints, *([why_not] if why_not and query.concepts else [])],
        )
        with transaction(self.store.index, write=False):  # one snapshot, whatever is being indexed
            folder = [Filter("folder", (options.folder,))] if options.folder else []
            allowed = allowed_ids(self.catalog, query, [*options.filters, *folder])
            order = self._order(query, allowed, results, options)
            ids = order.ids if query.sort == "relevance" else sort_ids(self.catalog, order.ids, query.sort)
            self._fill(results, order, ids, options)
        results.seconds = time.perf_counter() - started
        return results

    def choose_mode(self, wanted: str | None, *, load: bool = False, wait: bool = True) -> tuple[str, str]:
        """The best mode that can answer now, and why it is not the one wanted.

        Without `load`, a model that is on the disk is taken on trust. Without `wait`, it must be in memory.
        """
        search = self.settings.search
        has_keywords = self.store.has_fts and (search.keyword or wanted in ("keyword", "hybrid"))
        if wanted == "anchor":
            return "anchor", ""
        if has_keywords and (wanted == "keyword" or (wanted is None and not search.hybrid)):
            return "keyword", ""
        obstacle = self._vector_obstacle(load, wait) if search.hybrid or wanted else "Hybrid search is turned off."
        if not obstacle:
            mode = "hybrid" if has_keywords and wanted != "vector" else "vector"
            by_choice = self.store.has_fts or wanted == "vector"
            return mode, "" if by_choice else "This SQLite lacks FTS5. Searching by meaning only."
        if has_keywords:
            return "keyword", f"{obstacle} Searching by keyword."
        return "anchor", f"{obstacle} There is no keyword index either, so the files are read directly."

    def similar_to(self, text: str) -> "Similarities":
        """Compare a text with every memory, as one memory with another. Raises `ModelUnavailable`."""
        return self.vectors.compare(self.embedder.embed(text))

    def related(self, memory: Memory, limit: int, filters: tuple[Filter, ...] = ()) -> list[Hit]:
        """By meaning where the memory has a vector, else by the words of its title and labels."""
        vector = self.vectors.summary_of(memory.id) if self._has_vectors() else None
        if vector is None:
            words = content_words(" ".join((memory.title, *memory.tags, *memory.triggers))) or ["-"]
            options = SearchOptions(mode="keyword", limit=limit + 1, repair=False, filters=filters)
            return [hit for hit in self.search(" ".join(words), options).hits if hit.memory.id != memory.id][:limit]
        allowed = allowed_ids(self.catalog, Query(), filters)
        near = self.vectors.compare(vector).nearest(allowed, self.settings.search.vector_floor, limit + 1)
        near.pop(memory.id, None)
        listing = Listing(list(near))
        hits = [listing.hit(other, snippet=True, explain=False) for other in self.catalog.memories(near)]
        for hit in hits:
            hit.score = hit.similarity = min(1.0, near[hit.memory.id])
        return hits[:limit]

    def _validate(self, text: str, options: SearchOptions) -> None:
        most = self.settings.limits.query_characters
        if len(text) > most:
            raise InvalidInput(f"The query has {len(text):,} characters; the limit is {most:,}.")
        for name, value, known in (("mode", options.mode, MODES), ("profile", options.profile, PROFILES)):
            if value is not None and value not in known:
                raise InvalidInput(f"Unknown {name} {value!r}: use {', '.join(known)}.{did_you_mean(value, known)}")
        if options.page < 1 or (options.limit is not None and options.limit < 1):
            raise InvalidInput("The page and the limit must be 1 or more.")

    def _has_vectors(self) -> bool:
        query = "SELECT 1 FROM embeddings WHERE model = ? AND stage > 0"
        return bool(self.store.index.execute(query, (self.embedder.key,)).fetchone())

    def _vector_obstacle(self, load: bool, wait: bool) -> str:
        if not self._has_vectors():
            return "There are no vectors yet; `memtui index` builds them."
        if not wait:
            return "" if self.embedder.is_loaded else "The model is not loaded yet."
        try:
            self.embedder.check()
            if load:
                self.embedder.load()
        except ModelUnavailable as error:
            return str(error)
        return ""

    def _order(self, query: Query, allowed: set[int] | None, results: SearchResults, options: SearchOptions) -> Order:
        if not query.concepts:
            newest = self._newest_first(self.catalog.version)
            return Listing(newest if allowed is None else [key for key in newest if key in allowed])
        decay = self.settings.ranking.decay if options.decay is None else options.decay
        hour = self.store.clock() // 3600
        priors = self._priors((self.catalog.version, self.catalog.usage_version, hour), decay)
        if results.mode == "anchor":
            from memtui.engine.reading.active import active_folder
            from memtui.engine.searching.anchors import AnchorOrder

            near = options.folder or active_folder(self.store.project, self.settings) or ""
            return AnchorOrder(self.catalog, priors, query.concepts, near, allowed)
        concepts = [self._gather(words, allowed, results, options) for words in query.concepts]
        evidence = Evidence(concepts, self._learned(query, allowed))
        return RankedOrder(self.catalog, PROFILE_CLASSES[results.profile](evidence, priors))

    def _gather(
        self, words: list[str], allowed: set[int] | None, results: SearchResults, options: SearchOptions
    ) -> ConceptEvidence:
        keywords = similarities = None
        if results.mode != "vector":
            keywords = self.keywords.match(words, allowed, repair=options.repair)
            results.repairs |= {term.text: term.repairs for term in keywords.terms if term.repairs}
        if results.mode != "keyword":
            # A lone slip would mean nothing to the model. In a sentence, the word is more likely just unusual.
            repairs = results.repairs if len(words) <= 3 else {}
            text = " ".join(repairs[word][0] if word in repairs else word for word in words)
            similarities = self.vectors.compare(self._query_vector(text))
        return ConceptEvidence(self.settings, allowed, keywords, similarities)

    def _learned(self, query: Query, allowed: set[int] | None) -> dict[int, float]:
        words = list(set(content_words(query.text)))[:100]
        rows = self.store.state.execute(
            f"SELECT memory_id FROM learned WHERE phrase IN ({', '.join('?' * len(words))})", words
        )
        visible = self.catalog.standings() if allowed is None else allowed
        enough = max(1, min(len(words), self.settings.triggers.learned_words))
        counts = Counter(row[0] for row in rows if row[0] in visible)
        return {memory_id: min(1.0, count / enough) for memory_id, count in counts.items()}

    def _fill(self, results: SearchResults, order: Order, ids: list[int], options: SearchOptions) -> None:
        standings = self.catalog.standings()
        results.total = len(ids)
        results.folders = len({standings[key].folder for key in ids})
        results.weak = order.is_weak
        results.page = ids.index(options.focus) // results.limit + 1 if options.focus in ids else options.page
        page = self.catalog.memories(ids[results.first_rank - 1 : results.first_rank - 1 + results.limit])
        results.hits = [order.hit(memory, snippet=True, explain=options.explain) for memory in page]
        if options.cluster:
            members: dict[str, list[int]] = {}
            for key in ids:
                members.setdefault(standings[key].folder, []).append(key)
            results.clusters = [
                Cluster(folder, len(keys), self._bare_hits(order, keys[:CLUSTER_HITS]))
                for folder, keys in members.items()
            ]

    def _bare_hits(self, order: Order, ids: list[int]) -> list[Hit]:
        return [order.hit(memory, snippet=False, explain=False) for memory in self.catalog.memories(ids)]
