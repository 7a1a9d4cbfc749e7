"""memtui's engine, and its public Python API. Start at `Library`.

Each name is imported when it is first used, because a search or a hook has no time for the rest.
"""

from typing import TYPE_CHECKING

from memtui.engine.lazy import lazy_exports

_EXPORTS = {
    "background": "Activity Background",
    "config.search_settings": "MODES PROFILES",
    "config.settings": "Settings",
    "curating.candidates": "REASONS Candidate",
    "curating.checkpoints": "Checkpoint Restoration",
    "curating.cleanup": "DECISIONS CleanupResult Proposal Review",
    "curating.diffs": "differing_spans text_diff",
    "curating.editing": "Vote WorkingCopy",
    "curating.history": "ForgottenMemory",
    "curating.manifest": "Difference",
    "curating.plan": "Operation",
    "curating.purging": "Purged",
    "curating.save_input": "save_arguments",
    "curating.saving": "Saved",
    "curating.triggers": "TriggerPhrase",
    "embedding.model": "Embedder",
    "embedding.queue": "EmbeddingProgress",
    "errors": "EXPECTED_ERRORS ConfigError Conflict DamagedDatabase InvalidInput MemtuiError ModelUnavailable "
    "LaterWork NotFound SectionNotFound StoreBusy StoreError UnreadableFile describe_error did_you_mean",
    "health": "Finding Status",
    "library": "Library",
    "loading": "Excerpt handover",
    "memory": "SENSITIVITIES TIERS Memory Ref",
    "reading.document": "Block Document",
    "reading.sections": "SectionEntry list_sections",
    "searching.completion": "Completion",
    "searching.query": "FILTERS Filter filter_text",
    "searching.results": "Cluster Hit ScorePart SearchOptions SearchResults Snippet",
    "searching.trigger_matching": "TriggerMatch",
    "storing.freshness": "RefreshReport",
    "storing.rescue": "recover_store",
    "storing.sessions": "Session",
}

if TYPE_CHECKING:
    from memtui.engine.background import Activity, Background
    from memtui.engine.config.search_settings import MODES, PROFILES
    from memtui.engine.config.settings import Settings
    from memtui.engine.curating.candidates import REASONS, Candidate
    from memtui.engine.curating.checkpoints import Checkpoint, Restoration
    from memtui.engine.curating.cleanup import DECISIONS, CleanupResult, Proposal, Review
    from memtui.engine.curating.diffs import differing_spans, text_diff
    from memtui.engine.curating.editing import Vote, WorkingCopy
    from memtui.engine.curating.history import ForgottenMemory
    from memtui.engine.curating.manifest import Difference
    from memtui.engine.curating.plan import Operation
    from memtui.engine.curating.purging import Purged
    from memtui.engine.curating.save_input import save_arguments
    from memtui.engine.curating.saving import Saved
    from memtui.engine.curating.triggers import TriggerPhrase
    from memtui.engine.embedding.model import Embedder
    from memtui.engine.embedding.queue import EmbeddingProgress
    from memtui.engine.errors import (
        EXPECTED_ERRORS,
        ConfigError,
        Conflict,
        DamagedDatabase,
        InvalidInput,
        LaterWork,
        MemtuiError,
        ModelUnavailable,
        NotFound,
        SectionNotFound,
        StoreBusy,
        StoreError,
        UnreadableFile,
        describe_error,
        did_you_mean,
    )
    from memtui.engine.health import Finding, Status
    from memtui.engine.library import Library
    from memtui.engine.loading import Excerpt, handover
    from memtui.engine.memory import SENSITIVITIES, TIERS, Memory, Ref
    from memtui.engine.reading.document import Block, Document
    from memtui.engine.reading.sections import SectionEntry, list_sections
    from memtui.engine.searching.completion import Completion
    from memtui.engine.searching.query import FILTERS, Filter, filter_text
    from memtui.engine.searching.results import Cluster, Hit, ScorePart, SearchOptions, SearchResults, Snippet
    from memtui.engine.searching.trigger_matching import TriggerMatch
    from memtui.engine.storing.freshness import RefreshReport
    from memtui.engine.storing.rescue import recover_store
    from memtui.engine.storing.sessions import Session
else:
    __all__, __getattr__ = lazy_exports(__name__, _EXPORTS)
