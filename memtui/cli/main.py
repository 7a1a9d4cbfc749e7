"""The entry point: pick a command, run it, and turn whatever happens into an exit code."""

import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from io import TextIOWrapper
from typing import NoReturn

from memtui.cli.commands import COMMANDS
from memtui.cli.console import Exit, notify, print_json
from memtui.cli.parser import parse, split_command
from memtui.engine import EXPECTED_ERRORS, NotFound, describe_error


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    name, rest = split_command(arguments)
    # Exit code 2 would make the agent reject the user's prompt, so a hook never reports a failure.
    is_hook = name == "hook" or (name not in COMMANDS and "hook" in rest and _starts_with_unknown_flag(arguments))
    try:
        handler, options = parse(name, rest)
        code = handler(options)
        if sys.stdout:
            sys.stdout.flush()  # here, so that a full disk is reported
    except SystemExit as finished:  # --help and --version
        code = int(finished.code or 0)
    except KeyboardInterrupt:
        code = Exit.CANCELLED
    except BrokenPipeError:  # the reader, such as `head`, has all it wants
        code = Exit.DONE
    except EXPECTED_ERRORS as error:
        notify(describe_error(error))
        if "--json" in rest and not is_hook:
            print_json({"error": describe_error(error)})
        code = Exit.NOTHING if isinstance(error, NotFound) else Exit.ERROR
    except Exception:
        if not is_hook:
            raise
    return Exit.DONE if is_hook else int(code)


def _starts_with_unknown_flag(arguments: Sequence[str]) -> bool:
    """Its value is then taken for the command's name, as in `--bad value hook`."""
    return arguments[0].startswith("-") and split_command(arguments)[0] is not None


def run() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, TextIOWrapper):
            stream.reconfigure(errors="replace")
    code = main()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # Everything is committed by now. Tearing the interpreter down takes a tenth of a second, and can abort
    # while a background thread is inside the model.
    os._exit(code)
