"""`setup`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace

from memtui.agents.clients import CLIENTS
from memtui.agents.setup.changes import write_files
from memtui.agents.setup.options import Options
from memtui.agents.setup.planning import Setup
from memtui.agents.setup.program import doubt_about
from memtui.cli.commands import Handler
from memtui.cli.console import ask, can_ask, confirm, notify, open_library, print_diff, print_result
from memtui.cli.parser import add_yes
from memtui.cli.store import embed
from memtui.engine import InvalidInput
from memtui.engine.base.formatting import counted, displayable
from memtui.engine.base.project import Project


def define_setup(parser: ArgumentParser) -> Handler:
    parser.add_argument("agent", choices=tuple(CLIENTS))
    parser.add_argument(
        "--user", action="store_true", help="for all your projects, in the agent's own settings"
    )
    parser.add_argument(
        "--capture", action=BooleanOptionalAction, help="keep what is memorable in tool results"
    )
    parser.add_argument(
        "--tools", choices=("default", "all"), help="which MCP tools the agent gets"
    )
    parser.add_argument("--scope", metavar="S", help="confine the agent to this scope")
    parser.add_argument(
        "--remove", action="store_true", help="take memtui out again; the memories stay"
    )
    parser.add_argument("--dry-run", action="store_true", help="only show the changes")
    parser.add_argument("--no-index", action="store_true", help="do not fetch the model or index")
    add_yes(parser)
    return setup


def setup(options: Namespace) -> int:
    if options.capture and options.agent == "opencode":
        raise InvalidInput(
            "--capture works with claude, codex and gemini. OpenCode's plugin only recalls."
        )
    if options.remove and (options.capture is not None or options.tools or options.scope):
        raise InvalidInput(
            "--remove takes all of memtui out. To stop only capture, use --no-capture without it."
        )
    wanted = Options(
        remove=options.remove,
        user=options.user,
        capture=options.capture,
        tools=options.tools,
        scope=options.scope,
    )
    plan = Setup(Project.find(options.root).root, CLIENTS[options.agent], wanted)
    changes, agent = plan.changes(), plan.client.title
    if not options.json:
        for change in changes:
            print_diff(change.diff)
        # The diffs fill several screens, so the question needs the list beside it.
        for change in changes:
            print(f"{change.action}  {displayable(change.path)}")
    for notice in plan.notices:
        notify(notice)
    if changes and not options.remove and (doubt := doubt_about(wanted.program)):
        notify(doubt)
    files = counted(len(changes), "file")
    if changes and not options.dry_run:
        confirm(options, f"Change {files} in {changes[0].root}?")
        write_files(changes)
        plan.record_untouched()
    if not (options.remove or options.dry_run or options.no_index or options.user):
        _offer_index(options)
    listed = [
        {"path": change.path, "action": change.action, "diff": change.diff} for change in changes
    ]
    done = (
        f"Would change {files}."
        if options.dry_run
        else f"Changed {files}. Restart {agent} for it to take effect."
    )
    where = "for all your projects" if options.user else "here"
    unchanged = (
        f"{agent} is {'not' if options.remove else 'already'} set up {where}; nothing to change."
    )
    result = {
        "agent": options.agent,
        "applied": bool(changes) and not options.dry_run,
        "changes": listed,
    }
    return print_result(options, result, done if changes else unchanged)


def _offer_index(options: Namespace) -> None:
    with open_library(options) as library:
        embeddings = library.embeddings
        if not library.settings.search.hybrid or (
            embeddings.model_looks_sound() and not embeddings.due()
        ):
            return
        question = (
            "Fetch the model if it is missing, and index now, "
            "so that the agent can search by meaning? [Y/n]"
        )
        if options.yes or (can_ask() and ask(question).lower() not in ("n", "no")):
            embed(library)
        else:
            notify("The agent searches by keyword until `memtui index` has run.")
