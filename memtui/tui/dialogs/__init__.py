"""Modal questions. Each returns its answer, and the caller acts on it.

The first frame needs none of them, so its screens take them from here, where each is imported on first use.
"""

from typing import TYPE_CHECKING

from memtui.engine.base.lazy import lazy_exports

if TYPE_CHECKING:
    from memtui.tui.dialogs.agent_view import AgentView
    from memtui.tui.dialogs.base import Dialog
    from memtui.tui.dialogs.basket import BasketDialog
    from memtui.tui.dialogs.memory_actions import edit_memory, save_new_memory
    from memtui.tui.dialogs.picker import Choice, Picker
    from memtui.tui.dialogs.preview import ConfirmChange
    from memtui.tui.dialogs.projects import choose_project
    from memtui.tui.dialogs.sections import SectionPicker
    from memtui.tui.dialogs.simple import CommandLine, Confirm, Prompt, Reading
else:
    __all__, __getattr__ = lazy_exports(__name__, __file__)
