"""What a person needs for looking around a store: groups, a note's references, earlier queries and trigger reports.

Each name is imported when it is first used, because the app's first frame needs few of them.
"""

from typing import TYPE_CHECKING

from memtui.engine.base.lazy import lazy_exports

_EXPORTS = {
    "groups": "GROUPINGS Group Grouping group_members group_tree",
    "query_history": "earlier_queries remember_query",
    "references": "CitedFile References locate_by_ending references_of",
    "trigger_report": "MOST_PHRASES Explained PhraseReport Trial report_phrases try_prompt",
}

if TYPE_CHECKING:
    from memtui.engine.browsing.groups import GROUPINGS as GROUPINGS
    from memtui.engine.browsing.groups import Group as Group
    from memtui.engine.browsing.groups import Grouping as Grouping
    from memtui.engine.browsing.groups import group_members as group_members
    from memtui.engine.browsing.groups import group_tree as group_tree
    from memtui.engine.browsing.query_history import earlier_queries as earlier_queries
    from memtui.engine.browsing.query_history import remember_query as remember_query
    from memtui.engine.browsing.references import CitedFile as CitedFile
    from memtui.engine.browsing.references import References as References
    from memtui.engine.browsing.references import locate_by_ending as locate_by_ending
    from memtui.engine.browsing.references import references_of as references_of
    from memtui.engine.browsing.trigger_report import MOST_PHRASES as MOST_PHRASES
    from memtui.engine.browsing.trigger_report import Explained as Explained
    from memtui.engine.browsing.trigger_report import PhraseReport as PhraseReport
    from memtui.engine.browsing.trigger_report import Trial as Trial
    from memtui.engine.browsing.trigger_report import report_phrases as report_phrases
    from memtui.engine.browsing.trigger_report import try_prompt as try_prompt
else:
    __all__, __getattr__ = lazy_exports(__name__, _EXPORTS)
