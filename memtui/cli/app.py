"""The commands that open the app, and `sessions`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from memtui.cli.commands import Handler
from memtui.cli.console import Exit, offer_recovery, open_library, print_listing
from memtui.cli.parser import add_json
from memtui.engine import EXPECTED_ERRORS, Library, describe_error
from memtui.engine.base.formatting import counted, time_ago
from memtui.engine.base.platform import use_one_heap


def define_app(parser: ArgumentParser) -> Handler:
    _add_query(parser)
    return lambda options: launch(options.root, query=options.query.strip())


def define_demo(parser: ArgumentParser) -> Handler:
    _add_query(parser)
    parser.add_argument(
        "--into", metavar="DIR", help="write the demo to this new folder instead, and stop"
    )
    return demo


def define_resume(parser: ArgumentParser) -> Handler:
    parser.add_argument("id", metavar="ID", nargs="?", help="default: the latest session")
    return resume


def define_sessions(parser: ArgumentParser) -> Handler:
    add_json(parser)
    return sessions


def _add_query(parser: ArgumentParser) -> None:
    parser.add_argument("-q", "--query", default="", help="start with this search")


def launch(root: str | None, **start: Any) -> int:
    """Run the app on the terminal, then print its basket on the real stdout."""
    # Whatever is wrong with the project is better said on the plain terminal.
    with Library.open(root, refresh=False, offer_recovery=offer_recovery) as library:
        project, settings = library.root, library.settings
        notices = library.store.take_notices()
        is_outside = not (root or os.environ.get("MEMTUI_ROOT")) and _is_no_project(library)
    from memtui.tui.core.terminal import configure_textual, on_the_terminal

    configure_textual()
    use_one_heap()
    with on_the_terminal():
        from memtui.tui.app import MemtuiApp
        from memtui.tui.core.base_app import AppStart

        first = AppStart(notices=[] if is_outside else notices, in_switcher=is_outside, **start)
        app = MemtuiApp(project, settings, first)
        basket = app.run()
        while app.switched_to:
            project, following = app.switched_to
            try:
                with Library.open(project, refresh=False, offer_recovery=offer_recovery) as library:
                    settings = library.settings
                    following.notices = library.store.take_notices()
            except EXPECTED_ERRORS as error:  # back to where the user was, with the basket
                project, following.notices = app.root, [describe_error(error)]
            typed_ahead = app.input_queue.take_undelivered()
            app = MemtuiApp(project, settings, following)
            for event in typed_ahead:
                app.input_queue.put(event)
            basket = app.run()
    if basket:
        print(basket, end="")
    return app.return_code or Exit.DONE


def _is_no_project(library: Library) -> bool:
    """Whether nothing makes this folder a project, and there are others to choose from."""
    if library.store.folder == library.store.project.store_folder or library.store.read_only:
        return False
    from memtui.engine.projects import has_projects

    is_home = Path.home().resolve().is_relative_to(library.root)  # many keep their dotfiles in git
    return (is_home or not library.store.project.is_marked) and has_projects()


def demo(options: Namespace) -> int:
    from memtui.demo import scratch_project, write_demo

    if options.into:
        print(write_demo(options.into))
        return Exit.DONE
    with scratch_project() as root:
        return launch(str(root), query=options.query.strip())


def resume(options: Namespace) -> int:
    with open_library(options, refresh=False) as library:
        session = library.sessions.get(options.id)
    return launch(options.root, session=session)


def sessions(options: Namespace) -> int:
    with open_library(options, refresh=False) as library:
        live, now = library.sessions.live(), library.store.clock()
    rows = [
        (
            s.id,
            time_ago(now - s.updated),
            s.query or "(everything)",
            f"page {s.page}",
            counted(len(s.basket), "load"),
        )
        for s in live
    ]
    return print_listing(
        options, {"sessions": [s.to_json() for s in live]}, rows, "There is no search to resume."
    )
