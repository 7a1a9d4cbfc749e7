"""What can be done to a memory, on any screen that has one selected."""

from memtui.tui.core.keys import bind
from memtui.tui.screens.actions.curating import CuratingActions
from memtui.tui.screens.actions.editing import EditingActions
from memtui.tui.screens.actions.handover import HandoverActions
from memtui.tui.screens.actions.reading import ReadingActions

MEMORY_ACTIONS = (HandoverActions, ReadingActions, EditingActions, CuratingActions)
MEMORY_BINDINGS = bind(*(name for group in MEMORY_ACTIONS for name in group.names()))
