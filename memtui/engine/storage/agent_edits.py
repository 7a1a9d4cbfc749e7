"""Which agent last changed a memory's file with its own tools, as far as the hook saw."""

from typing import NamedTuple

from memtui.engine.base.clock import DAY
from memtui.engine.storage.sessions import Sessions

_KEPT_SECONDS = 90 * DAY
# The hook fires just after the tool, or before it, and the user may then take a while to allow it.
_BEFORE_SECONDS, _AFTER_SECONDS = 60, 600


class AgentEdit(NamedTuple):
    #: Its name for people, such as `Claude Code`.
    client: str
    session: str
    time: float


def note_edit(sessions: Sessions, path: str, edit: AgentEdit) -> None:
    sessions.keep_note(f"edited:{path}", edit, _KEPT_SECONDS)


def edit_of(sessions: Sessions, path: str, modified: float | None = None) -> AgentEdit | None:
    """With the file's time, an edit counts only if it can have been that change. A removed file has no time."""
    stored = sessions.note(f"edited:{path}")
    edit = AgentEdit(*stored) if stored else None
    if edit and modified is not None and not -_BEFORE_SECONDS <= modified - edit.time <= _AFTER_SECONDS:
        return None
    return edit
