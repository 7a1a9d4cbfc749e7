"""`cleanup`."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime

from memtui.cli.commands import Handler
from memtui.cli.console import Exit, can_ask, confirm, notify, open_library, print_json, print_result, styled
from memtui.cli.parser import add_yes
from memtui.engine import REASONS, Proposal, Review
from memtui.engine.base.formatting import counted, short_date


def define_cleanup(parser: ArgumentParser) -> Handler:
    parser.add_argument("--dry-run", action="store_true", help="list the candidates and change nothing")
    parser.add_argument("--reason", metavar="R", action="append", default=[], help=", ".join(REASONS))
    add_yes(parser)
    return cleanup


def cleanup(options: Namespace) -> int:
    reasons = [reason.strip() for value in options.reason for reason in value.split(",")]
    Proposal([], 0, False).reasons(reasons)  # a misspelt reason should fail before any work
    if not (options.dry_run or options.yes or options.json) and can_ask() and sys.stdout.isatty():
        from memtui.cli.app import launch

        return launch(options.root, screen="cleanup", cleanup_reasons=reasons)
    with open_library(options) as library:
        proposal = library.cleanup.propose(lookalikes=options.dry_run and (not reasons or "similar" in reasons))
        if options.dry_run:
            return _list(proposal, reasons, options)
        doomed = proposal.removable_in_bulk(reasons)
        if doomed:
            confirm(options, f"Remove {counted(len(doomed), 'memory')}?")
        if left := len(proposal.select(reasons)) - len(doomed):
            notify(f"{counted(left, 'candidate')} can only be removed one by one, in the app's review.")
        if "similar" in reasons:
            notify("Similar memories are never removed in bulk; review them in the app.")
        result = library.cleanup.apply(Review.deciding_all(doomed, "remove", reasons))
    removed = counted(len(result.applied.get("remove", [])), "memory")
    text = f"Removed {removed}. `memtui undo` brings them back." if result.operation else "Nothing was removed."
    return print_result(options, result.to_json(), text)


def _list(proposal: Proposal, reasons: list[str], options: Namespace) -> int:
    candidates = proposal.select(reasons)
    in_bulk = {candidate.memory.id for candidate in proposal.removable_in_bulk(reasons)}
    since = datetime.fromtimestamp(proposal.counting_since)
    if "stale" not in proposal.reasons(reasons) and not reasons and (stale := proposal.select(["stale"])):
        notify(
            f"{counted(len(stale), 'memory')} would also be stale, but loads have only been counted since "
            f"{short_date(since)}. Choose them with --reason stale."
        )
    if options.json:
        listed = [candidate.to_json() | {"bulk": candidate.memory.id in in_bulk} for candidate in candidates]
        print_json({"candidates": listed, "loads_counted_since": since.date().isoformat()})
        return Exit.DONE
    for reason in proposal.reasons(reasons):
        if group := proposal.select([reason]):
            print(styled(f"{reason} ({len(group)})", "bold"), styled(REASONS[reason], "dim"))
            for candidate in group:
                memory, note = candidate.memory, "" if candidate.memory.id in in_bulk else "; review only"
                print(f"  #{memory.id:<5}{styled(memory.title)}  {styled(candidate.reasons[reason] + note, 'dim')}")
    notify(f"{counted(len(candidates), 'memory')} may be outdated; --yes would remove {len(in_bulk)}.")
    return Exit.DONE
