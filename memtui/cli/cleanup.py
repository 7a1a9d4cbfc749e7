"""`cleanup`."""

import sys
from argparse import ArgumentParser, Namespace
from datetime import datetime

from memtui.cli.commands import Handler
from memtui.cli.console import (
    Exit,
    can_ask,
    confirm,
    notify,
    open_library,
    print_json,
    print_result,
    styled,
)
from memtui.cli.parser import add_yes
from memtui.engine import REASONS, REVIEW_ONLY, Library, Proposal, Review, ReviewRow, known_reasons
from memtui.engine.base.formatting import counted, short_date


def define_cleanup(parser: ArgumentParser) -> Handler:
    parser.add_argument(
        "--dry-run", action="store_true", help="list the candidates and change nothing"
    )
    parser.add_argument(
        "--reason", metavar="R", action="append", default=[], help=", ".join(REASONS)
    )
    add_yes(parser)
    return cleanup


def cleanup(options: Namespace) -> int:
    reasons = known_reasons(name.strip() for value in options.reason for name in value.split(","))
    is_scripted = options.dry_run or options.yes or options.json
    if not is_scripted and can_ask() and sys.stdout.isatty():
        from memtui.cli.app import launch

        return launch(options.root, screen="cleanup", cleanup_reasons=reasons)
    with open_library(options) as library:
        if options.dry_run:
            return _list(library, reasons, options)
        return _remove_in_bulk(library, reasons, options)


def _remove_in_bulk(library: Library, reasons: list[str], options: Namespace) -> int:
    proposal = library.cleanup.propose(lookalikes=False, check=False)
    review = Review.deciding_all(proposal.removable_in_bulk(reasons), "remove")
    for caution in library.cleanup.cautions(review):
        notify(caution)
    if review:
        confirm(options, f"Remove {counted(len(review), 'memory')}?")
    if left := len({finding.memory.id for finding in proposal.select(reasons)}) - len(review):
        notify(f"{counted(left, 'candidate')} can only be removed one by one, in the app's review.")
    for reason in sorted(REVIEW_ONLY.intersection(reasons)):
        notify(f"{reason.title()} memories are never removed in bulk; review them in the app.")
    result = library.cleanup.apply(review)
    text = "Nothing was removed."
    if removed := result.applied.get("remove"):
        text = f"Removed {counted(len(removed), 'memory')}. `memtui undo` takes it back."
    return print_result(options, result.to_json(), text)


def _list(library: Library, reasons: list[str], options: Namespace) -> int:
    listed = reasons or list(REASONS)
    proposal = library.cleanup.propose(lookalikes="similar" in listed, check="drifted" in listed)
    since = datetime.fromtimestamp(proposal.counting_since)
    if not reasons and not proposal.stale_is_meaningful and (stale := proposal.select(["stale"])):
        notify(
            f"{counted(len(stale), 'memory')} would also be stale, but loads have only been "
            f"counted since {short_date(since)}. Choose them with --reason stale."
        )
    if options.json:
        candidates = proposal.candidates_json(reasons)
        print_json(
            {
                "candidates": candidates,
                "loads_counted_since": since.date().isoformat(),
                "statements": proposal.coverage.statements,
                "statements_checked": proposal.coverage.checked,
            }
        )
    else:
        _print_rows(proposal, reasons)
        if "drifted" in listed and proposal.coverage.summary:
            notify(proposal.coverage.summary)
    return Exit.DONE


def _print_rows(proposal: Proposal, reasons: list[str]) -> None:
    rows = proposal.rows(reasons)
    in_bulk = {finding.memory.id for finding in proposal.removable_in_bulk(reasons)}
    for reason, meaning in REASONS.items():
        if own := [row for row in rows if row.reason == reason]:
            print(styled(f"{reason} ({len(own)})", "bold"), styled(meaning, "dim"))
            for row in own:
                _print_row(row, in_bulk)
    findings = counted(sum(len(row.findings) for row in rows), "finding")
    memories = counted(len({finding.memory.id for finding in proposal.select(reasons)}), "memory")
    notify(
        f"{findings} in {memories}, with {counted(len(rows), 'cause')}; "
        f"--yes would remove {len(in_bulk)}."
    )


def _print_row(row: ReviewRow, in_bulk: set[int]) -> None:
    indent = "    "
    if row.stays:
        print(f"  {styled(f'keep #{row.stays.id} {row.title}')}")
    elif len(row.memories) > 1:
        print(f"  {styled(row.title)}")
    else:
        indent = "  "
    for memory, evidence in row.evidence_by_memory():
        note = "" if memory.id in in_bulk else "; review only"
        print(f"{indent}#{memory.id:<5}{styled(memory.title)}  {styled(evidence + note, 'dim')}")
