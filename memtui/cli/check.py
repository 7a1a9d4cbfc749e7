"""`check`."""

from argparse import ArgumentParser, Namespace
from datetime import datetime
from itertools import groupby
from typing import TYPE_CHECKING

from memtui import engine
from memtui.cli.annotations import annotations_of
from memtui.cli.commands import Handler
from memtui.cli.console import (
    Exit,
    confirm,
    notify,
    open_library,
    print_aside,
    print_diff,
    print_json,
    styled,
    with_undo_hint,
)
from memtui.cli.parser import add_yes
from memtui.engine import UNCHECKED_REASONS, CheckReport, Finding, InvalidInput, Library
from memtui.engine.base.formatting import counted, first_few, short_date, shortened

if TYPE_CHECKING:  # a check that mends nothing has no time to import the journal
    from memtui.engine import Change, Operation, Review

_MAX_SUBJECT = 60
_MOST_NAMED = 5


def define_check(parser: ArgumentParser) -> Handler:
    parser.add_argument(
        "refs", metavar="REF", nargs="*", help="ids or paths; all memories by default"
    )
    parser.add_argument(
        "--since", metavar="REV", help="only what later commits and staged changes broke"
    )
    parser.add_argument(
        "--line", metavar="N", type=int, help="only the findings on this line of the memory"
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--fix", action="store_true", help="apply the sure fixes, as one operation")
    action.add_argument(
        "--dismiss", action="store_true", help="hide the findings until their lines change"
    )
    parser.add_argument(
        "--share", action="store_true", help="write dismissals into the notes, for teammates and CI"
    )
    parser.add_argument("--dry-run", action="store_true", help="show the diff and change nothing")
    parser.add_argument(
        "--format",
        choices=("text", "github"),
        default="text",
        help="github annotates a pull request",
    )
    add_yes(parser)
    return check


def check(options: Namespace) -> int:
    _validate(options)
    with open_library(options) as library:
        report = _run(library, options, staged=not options.fix)  # a fix changes the file on disk
        sure = [finding for finding in report.findings if finding.fix is not None]
        extra: dict[str, object] = {}
        if options.fix:
            review = engine.Review.deciding_all(sure, "fix")
            change = library.cleanup.change(review, "fix")
            diff = change.diff()
            operation = _fix(library, review, change, diff, options)
            extra = {"diff": diff, "operation": operation and operation.id}
            extra["fixed"] = [finding.to_json() for finding in sure] if operation else []
            if operation or options.since:
                report = _run(library, options)
        elif options.share:
            extra = _share(library, report, options)
            report = _run(library, options)
        elif options.dismiss and report.findings and not options.dry_run:
            operation = _dismiss(library, report, options)
            extra = {"operation": operation and operation.id}
            report = _run(library, options)
        unread = {}
        if not (options.refs or options.since):
            unread = engine.unread_files(library.catalog)
            for sentence in engine.outside_sources(library.catalog):
                notify(f"{sentence} It is in no source, so see `memtui startup`.")
    if options.json:
        extra["unread"] = [{"path": path, "reason": reason} for path, reason in unread.items()]
        print_json(report.to_json() | extra)
    elif options.format == "github":
        for annotation in annotations_of(report):
            print(annotation)
    else:
        _print_findings(report.findings)
    if not options.json:
        _print_summary(report, advise=not options.fix)
        _print_unread(unread)
    if report.obstacle:
        notify(report.obstacle)
        return Exit.ERROR
    return Exit.NOTHING if report.fails else Exit.DONE


def _validate(options: Namespace) -> None:
    if options.line is not None and len(options.refs) != 1:
        raise InvalidInput("--line needs one memory, as in: memtui check 12 --line 7 --dismiss")
    if options.share and (options.fix or options.since):
        raise InvalidInput("--share goes with neither --fix nor --since.")
    if options.json and options.format != "text":
        raise InvalidInput("Give either --format or --json.")


def _run(library: Library, options: Namespace, *, staged: bool = True) -> CheckReport:
    report = library.checks.run(options.refs or None, since=options.since, staged=staged)
    report.findings = [
        finding for finding in report.findings if options.line in (None, finding.line)
    ]
    return report


def _fix(
    library: Library, review: "Review", change: "Change", diff: str, options: Namespace
) -> "Operation | None":
    if diff and not options.json:
        print_diff(diff)
    if not review or options.dry_run:
        return None
    memories = counted(len(review.memories_to("fix")), "memory")
    confirm(options, f"Fix {counted(len(review), 'finding')} in {memories}?")
    return _announced(library.curator.commit(change))


def _dismiss(library: Library, report: CheckReport, options: Namespace) -> "Operation | None":
    if not options.refs:
        confirm(options, f"Dismiss all {counted(len(report.findings), 'finding')}?")
    review = engine.Review.deciding_all(report.findings, "dismiss")
    return _announced(library.cleanup.apply(review, "dismiss").operation)


def _share(library: Library, report: CheckReport, options: Namespace) -> dict[str, object]:
    """Share the findings that were dismissed before or, with `--dismiss`, those of the report."""
    findings = report.findings
    if not options.dismiss:
        ids = [library.get(ref).id for ref in options.refs] if options.refs else None
        shown = {(finding.memory.id, finding.key) for finding in report.findings}
        findings = [
            finding
            for finding in library.checks.findings(ids, dismissed=True)
            if (finding.memory.id, finding.key) not in shown
            and options.line in (None, finding.line)
        ]
    change = library.cleanup.plan_sharing(findings)
    diff = change.diff()
    for note in change.notes:
        notify(note)
    operation = None
    if change.is_empty:
        notify("There is no new dismissal to share.")
    elif not options.json:
        print_diff(diff)
    if not change.is_empty and not options.dry_run:
        confirm(options, change.question)
        operation = _announced(library.curator.commit(change))
    return {"diff": diff, "operation": operation and operation.id}


def _announced(operation: "Operation | None") -> "Operation | None":
    if operation:
        notify(with_undo_hint(operation.summary))
    return operation


def _print_findings(findings: list[Finding]) -> None:
    for (memory_id, path), of_memory in groupby(
        findings, lambda finding: (finding.memory.id, finding.memory.path)
    ):
        print(styled(path, "bold"), styled(f"#{memory_id}", "dim"))
        for finding in of_memory:
            line = f"{styled(f'{finding.line:>5}', 'cyan')}  {styled(finding.evidence)}"
            print(f"{line}  {styled(cause, 'dim')}" if (cause := _cause(finding)) else line)
            details = list(finding.verdict.grounds) if finding.verdict else []
            if finding.suggestion:
                details.append(f"suggestion: {finding.suggestion}")
            for detail in details:
                print(styled(f"{'':>5}  {detail}", "dim"))


def _cause(finding: Finding) -> str:
    if finding.commit is None or finding.time is None:
        return "(not committed yet)" if finding.uncommitted else ""
    subject = shortened(finding.subject, _MAX_SUBJECT)
    return f"({finding.commit[:7]}, {short_date(datetime.fromtimestamp(finding.time))}: {subject})"


def _print_summary(report: CheckReport, *, advise: bool) -> None:
    memories = counted(report.memories, "memory")
    affected = len({finding.memory.id for finding in report.findings})
    summary = f"{counted(len(report.findings), 'finding')} in {affected:,} of {memories}."
    if not report.findings:
        summary = "The check is incomplete." if report.obstacle else f"No findings in {memories}."
    parts = [summary]
    if (
        advise
        and not report.unstaged
        and (sure := sum(finding.fix is not None for finding in report.findings))
    ):
        parts.append(f"--fix would correct {sure:,}.")
    if report.dismissed:
        parts.append(f"{report.dismissed:,} dismissed.")
    print_aside(" ".join(parts))
    if report.coverage.summary:
        print_aside(report.coverage.summary)
    for path in report.unstaged:
        print_aside(f"{path} was judged as it is staged. If you have mended it, `git add` it.")
    for reason, count in report.unchecked.items():
        print_aside(
            f"{counted(count, 'citation')} could not be checked: {UNCHECKED_REASONS[reason]}."
        )


def _print_unread(unread: dict[str, str]) -> None:
    for reason in sorted(set(unread.values())):
        paths = [path for path in unread if unread[path] == reason]
        print_aside(f"Not checked: {first_few(paths, _MOST_NAMED)} ({reason}).")
