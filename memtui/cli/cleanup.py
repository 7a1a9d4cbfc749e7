"""`cleanup`."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime

from memtui.cli.commands import Handler
from memtui.cli.console import Exit, can_ask, confirm, notify, open_library, print_json, print_result, styled
from memtui.cli.parser import add_yes
from memtui.engine import REASONS, REVIEW_ONLY, Group, Proposal, Review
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
        listed = set(reasons or REASONS) if options.dry_run else set()
        proposal = library.cleanup.propose(lookalikes="similar" in listed, check="drifted" in listed)
        if options.dry_run:
            return _list(proposal, reasons, options)
        to_remove = proposal.removable_in_bulk(reasons)
        if to_remove:
            confirm(options, f"Remove {counted(len(to_remove), 'memory')}?")
        if left := len(proposal.select(reasons)) - len(to_remove):
            notify(f"{counted(left, 'candidate')} can only be removed one by one, in the app's review.")
        for reason in sorted(REVIEW_ONLY.intersection(reasons)):
            notify(f"{reason.title()} memories are never removed in bulk; review them in the app.")
        result = library.cleanup.apply(Review.deciding_all(to_remove, "remove", reasons))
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
    groups = proposal.groups(reasons)
    for reason in REASONS:
        if listed_here := [group for group in groups if group.reason == reason]:
            print(styled(f"{reason} ({len(listed_here)})", "bold"), styled(REASONS[reason], "dim"))
            for group in listed_here:
                _print_group(group, in_bulk)
    waiting = f"{counted(len(groups), 'decision')} about {counted(len(candidates), 'memory')}"
    notify(f"{waiting}; --yes would remove {len(in_bulk)}.")
    return Exit.DONE


def _print_group(group: Group, in_bulk: set[int]) -> None:
    indent = "  "
    if group.best or len(group.candidates) > 1:
        print(f"  {styled(f'keep #{group.best.id} {group.title}' if group.best else group.title)}")
        indent = "    "
    for candidate in group.candidates:
        memory, evidence = candidate.memory, group.evidence(candidate)
        note = "" if memory.id in in_bulk else "; review only"
        print(f"{indent}#{memory.id:<5}{styled(memory.title)}  {styled(evidence + note, 'dim')}")
