"""Answer the hooks that a client sends to the running MCP server, so that no process starts."""

import time
from contextlib import suppress
from pathlib import Path

from memtui.agents.clients import CLIENTS
from memtui.agents.clients.events import Json, text_of
from memtui.agents.hooks.call import HookOptions
from memtui.agents.hooks.projects import OpenProjects
from memtui.agents.hooks.runner import answer_event
from memtui.agents.hooks.worker import Deadline, Worker
from memtui.engine import InvalidInput
from memtui.engine.base.clock import OutOfTime

_CLOSING_SECONDS = 1.0


class ServedHooks:
    """Answers the hooks of one project.

    Call it from one thread: two events at once would wait for each other's lock on the worker.
    """

    def __init__(self, root: Path, scope: str | None) -> None:
        self._options = HookOptions(scope=scope, server_root=root.as_posix())
        self._worker = Worker()
        self._projects = OpenProjects(scope, is_served=True)

    def answer(self, arguments: Json, meta: Json) -> str:
        """The hook's JSON, for the arguments that setup's entry has the client send."""
        name = text_of(arguments, "client")
        if name not in CLIENTS:
            raise InvalidInput("This tool is for the hooks that `memtui setup` writes.")
        options = self._options._replace(client=name, capture=arguments.get("capture") is True)
        values = CLIENTS[name].from_server(arguments, meta)
        return answer_event(options, lambda: values, self._worker, self._projects) or "{}"

    def close(self) -> None:
        with suppress(OutOfTime):
            self._worker.run(self._projects.close, Deadline(_CLOSING_SECONDS, time.monotonic()))
        self._worker.close()
