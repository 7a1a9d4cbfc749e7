"""Memory that looks after itself: facts, the timeline, maintenance, and other programs' stores.

Each name is imported when it is first used, because a hook has no time for the rest.
"""

from typing import TYPE_CHECKING

from memtui.engine.base.lazy import lazy_exports

_EXPORTS = {
    "facts": "BOUNDARY Fact Facts",
    "by_day": "Boundary Day timeline",
    "maintenance": "Maintenance",
    "report": "MaintenanceReport",
    ".status.source_warnings": "SourceWarning",
    "sources": "Sources StoreEntry",
}

if TYPE_CHECKING:
    from memtui.engine.status.source_warnings import SourceWarning as SourceWarning
    from memtui.engine.upkeep.by_day import Boundary as Boundary
    from memtui.engine.upkeep.by_day import Day as Day
    from memtui.engine.upkeep.by_day import timeline as timeline
    from memtui.engine.upkeep.facts import BOUNDARY as BOUNDARY
    from memtui.engine.upkeep.facts import Fact as Fact
    from memtui.engine.upkeep.facts import Facts as Facts
    from memtui.engine.upkeep.maintenance import Maintenance as Maintenance
    from memtui.engine.upkeep.report import MaintenanceReport as MaintenanceReport
    from memtui.engine.upkeep.sources import Sources as Sources
    from memtui.engine.upkeep.sources import StoreEntry as StoreEntry
else:
    __all__, __getattr__ = lazy_exports(__name__, _EXPORTS)
