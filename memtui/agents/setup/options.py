"""What the user asked setup for, and the commands that follow from it."""

import re
import shlex
from dataclasses import dataclass, field

from memtui.agents.clients.base import Client
from memtui.agents.setup.program import hook_word, memtui_command, with_flag, with_program

_SHELL_WORD = r"""(?s)(?:'[^']*'|"(?:[^"\\]|\\.)*"|\\.|[^ \t\r\n'"\\])+"""


@dataclass(kw_only=True)
class Options:
    """An entry that is there already stays as the user has it, unless an option says otherwise."""

    remove: bool = False
    #: For all of the user's projects, instead of this one.
    user: bool = False
    #: None leaves each of these as it is.
    capture: bool | None = None
    tools: str | None = None
    scope: str | None = None
    program: list[str] = field(default_factory=memtui_command)

    def server_command(self, present: list[str] | None) -> list[str]:
        words = with_program(present, self.program) if present else [*self.program, "mcp"]
        tools = "" if self.tools == "default" else self.tools
        return with_flag(with_flag(words, "--tools", tools), "--scope", self.scope)

    def hook_command(self, client: Client, present: str | None) -> str:
        """The hook's bare command line: the present one, if any, with these options.

        Raises `ValueError` if the present one has an unclosed quote.
        """
        is_default = client.name == "claude"
        line = present or " ".join(map(hook_word, [*self.program, "hook"]))
        before = shlex.split(line)
        words = with_flag(
            with_program(before, self.program), "--client", None if is_default else client.name
        )
        words = with_flag(words, "--scope", self.scope)
        # In Claude Code, the hook on tool results turns it on.
        if self.capture is not None and not is_default:
            words = [word for word in words if word != "--capture"]
            if self.capture:
                words.append("--capture")
        if words == before:
            return line
        # Words that stay keep their spelling, since quoting them would kill `~` and `$HOME`.
        spelling = dict(zip(before, re.findall(_SHELL_WORD, line), strict=False))
        return " ".join(spelling.get(word) or hook_word(word) for word in words)
