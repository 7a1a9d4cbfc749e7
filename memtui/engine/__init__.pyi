from .background import Activity as Activity, Background as Background
from .base.errors import (
    EXPECTED_ERRORS as EXPECTED_ERRORS,
    ConfigError as ConfigError,
    Conflict as Conflict,
    DamagedDatabase as DamagedDatabase,
    InvalidInput as InvalidInput,
    LaterWork as LaterWork,
    MemtuiError as MemtuiError,
    ModelUnavailable as ModelUnavailable,
    NotFound as NotFound,
    SectionNotFound as SectionNotFound,
    StoreBusy as StoreBusy,
    StoreError as StoreError,
    UnreadableFile as UnreadableFile,
    describe_error as describe_error,
    did_you_mean as did_you_mean,
)
from .base.memory import (
    SENSITIVITIES as SENSITIVITIES,
    TIERS as TIERS,
    Memory as Memory,
    Ref as Ref,
)
from .config.agent_settings import AgentSettings as AgentSettings
from .config.loading import load_settings as load_settings, read_yaml_file as read_yaml_file
from .config.search_settings import MODES as MODES, PROFILES as PROFILES, Mode as Mode
from .config.settings import Settings as Settings
from .editing.cut.places import NewHome as NewHome, homes_for as homes_for
from .editing.editor import Vote as Vote
from .editing.save.json_input import save_arguments as save_arguments
from .editing.save.ownership import joined_ownership as joined_ownership
from .editing.save.saver import Saved as Saved
from .editing.tracking import is_in_git as is_in_git
from .editing.triggers import TriggerPhrase as TriggerPhrase
from .findings.cleanup import CleanupResult as CleanupResult
from .findings.code.report import UNCHECKED_REASONS as UNCHECKED_REASONS, CheckReport as CheckReport
from .findings.finders.unloaded import (
    has_unloaded as has_unloaded,
    memory_of as memory_of,
    outside_sources as outside_sources,
    start_folders as start_folders,
)
from .findings.finding import (
    ACTIONS as ACTIONS,
    MEMORY_ACTIONS as MEMORY_ACTIONS,
    Action as Action,
    Finding as Finding,
    Offer as Offer,
)
from .findings.health.source_warnings import unread_files as unread_files
from .findings.health.status import Status as Status
from .findings.proposal import (
    REASONS as REASONS,
    REVIEW_ONLY as REVIEW_ONLY,
    Proposal as Proposal,
    known_reasons as known_reasons,
)
from .findings.review import Review as Review
from .findings.rows import ReviewRow as ReviewRow
from .findings.saved_reviews import carry_over as carry_over
from .history.change import Change as Change
from .history.checkpoints.manager import Checkpoint as Checkpoint, Restoration as Restoration
from .history.checkpoints.restore_plan import Difference as Difference
from .history.diffs import differing_spans as differing_spans, text_diff as text_diff
from .history.inbox.item import (
    GitChanges as GitChanges,
    InboxItem as InboxItem,
    InboxRow as InboxRow,
    count_kinds as count_kinds,
)
from .history.operation import Operation as Operation
from .history.purge.erasing import Purged as Purged
from .history.undo import ForgottenMemory as ForgottenMemory
from .index.freshness import RefreshReport as RefreshReport
from .index.vectors.embedder import Embedder as Embedder
from .index.vectors.queue import EmbeddingProgress as EmbeddingProgress
from .library import Library as Library
from .markdown.document import Block as Block, Document as Document
from .markdown.sections import list_sections as list_sections
from .markdown.statements import Statement as Statement
from .search.completion import Completion as Completion
from .search.passages.context import Context as Context, Passage as Passage
from .search.passages.loading import (
    Excerpt as Excerpt,
    SectionPreview as SectionPreview,
    handover as handover,
)
from .search.query import FILTERS as FILTERS, Filter as Filter, filter_text as filter_text
from .search.results import (
    Cluster as Cluster,
    Hit as Hit,
    ScorePart as ScorePart,
    SearchOptions as SearchOptions,
    SearchResults as SearchResults,
    Snippet as Snippet,
)
from .search.trigger_matching import TriggerMatch as TriggerMatch
from .sources.documents import read_document as read_document
from .sources.folders import worktree_around as worktree_around
from .sources.project_sources import main_checkout as main_checkout
from .sources.start import Part as Part, StartFile as StartFile
from .sources.startup import (
    CLIENTS as CLIENTS,
    Startup as Startup,
    startup_of as startup_of,
    startups as startups,
)
from .storage.opening.location import log_folder as log_folder
from .storage.recovery.repair import (
    CopySummary as CopySummary,
    prune_recovery_copy as prune_recovery_copy,
    recover_store as recover_store,
    recovery_copies as recovery_copies,
    recovery_copy as recovery_copy,
)
from .storage.tables.sessions import Session as Session
from .storage.tables.usage import AgentUse as AgentUse
