"""`hook`."""

import sys
from argparse import ArgumentParser, Namespace

from memtui.cli.commands import Handler
from memtui.cli.console import Exit, notify


def define_hook(parser: ArgumentParser) -> Handler:
    parser.add_argument("--scope", metavar="S", help="give and save only memories of this scope")
    return hook


def hook(options: Namespace) -> int:
    from memtui.agents.hooks.runner import HookCall

    if sys.stdin is None or sys.stdin.isatty():
        notify("hook reads one Claude Code event, as JSON, on stdin. `memtui setup claude` installs it.")
    elif reply := HookCall(sys.stdin.buffer, options.root, options.scope).answer():
        print(reply, flush=True)
    return Exit.DONE
