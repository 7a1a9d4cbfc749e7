"""What the checks have found about a memory, as far as an agent may know it. Only cached results are read."""

from typing import Any

from memtui.engine.checks.problem import Problem, in_few_words
from memtui.engine.recalling.gate import Gate, View, screened


def findings_of(gate: Gate, view: View) -> list[dict[str, Any]]:
    """As `memtui check --json` has them, and one of the kind `superseded` if it says that it is replaced."""
    findings = []
    if notice := gate.library.checks.supersession(view.id):
        successor = notice.successor.id if notice.successor and gate.admits(notice.successor) else None
        message = f"says it is replaced by #{successor}" if successor else "says it is replaced"
        findings.append({"line": notice.line, "kind": "superseded", "successor": successor, "message": message})
    for problem in gate.library.checks.problems([view.id]):
        if not _names_withheld(gate, view, problem):
            where = {"line": problem.line, "kind": problem.kind, "commit": problem.commit}
            texts = {"cited": problem.cited, "fix": problem.fix, "message": problem.phrase}
            findings.append(where | {key: text and screened(view.name(text)) for key, text in texts.items()})
    return findings


def warning_about(gate: Gate, view: View, shown: str = "") -> str:
    """The findings in a few words, those about the text that is `shown` first. Empty if there are none."""
    findings = sorted(findings_of(gate, view), key=lambda finding: finding.get("cited", "") not in shown)
    return in_few_words(finding["message"] for finding in findings)


def _names_withheld(gate: Gate, view: View, problem: Problem) -> bool:
    library = gate.library
    paths = [path for path in (problem.target, problem.moved_to) if path and library.is_memory(path)]
    memories = [library.get(str(library.root / path)) for path in paths]
    if problem.kind == "link" and "#" in problem.cited:  # it would tell which headings the other memory has
        from memtui.engine.parsing.document import Document  # a hook seldom needs the parser

        links = (
            found
            for found in library.links.of(view.id, Document(view.stored_text))
            if found.link.line + 1 == problem.line
        )
        starts = {start for start, _ in problem.spans}
        memories += library.memories(to.id for link, to in links if to.id and link.target_span[0] in starts)
    return not all(map(gate.admits, memories))
