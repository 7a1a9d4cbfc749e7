"""Find the links in a note, in Markdown's syntax and in each program's own."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from memtui.engine.markdown.document import Document
from memtui.engine.markdown.links import MAX_LINKS, Link, find_links
from memtui.engine.markdown.statements import CODE_SPAN
from memtui.engine.sources.other_programs import LINK_FORMS
from memtui.engine.sources.program import LinkForm

_COMMENT = re.compile(r"<!--.*?(?:-->|$)")
_EXAMPLE = re.compile(r"(?i)\b(?:e\.g\.|i\.e\.|for example|such as|like\b|syntax\b)|path/to/")
_MAX_LINE = 5000


def all_links(document: Document) -> list[Link]:
    """The links in reading order. Where two syntaxes claim one text, a program's own wins."""
    links = find_links(document)
    forms = [form for form in LINK_FORMS.values() if form.clue in document.text]
    found = (link for form in forms for link in _links_of(form, document))
    by_line: dict[int, list[Link]] = {}
    for link in links:
        by_line.setdefault(link.line, []).append(link)
    for link in islice(found, MAX_LINKS):
        others = by_line.setdefault(link.line, [])
        if not any(_holds(other, link) and not _holds(link, other) for other in others):
            others[:] = [*(other for other in others if not _holds(link, other)), link]
    merged = (link for on_line in by_line.values() for link in on_line)
    return sorted(merged, key=lambda link: (link.line, link.target_span))


def _holds(outer: Link, inner: Link) -> bool:
    return outer.span[0] <= inner.span[0] and inner.span[1] <= outer.span[1]


def _links_of(form: LinkForm, document: Document) -> Iterator[Link]:
    clue = form.clue
    for number, line in enumerate(document.lines):
        if clue not in line or len(line) > _MAX_LINE:
            continue
        if number in document.code_lines or not document.visible[number].strip():
            continue
        hidden = [match.span() for match in _COMMENT.finditer(line)]
        if not form.in_code:
            hidden += [match.span() for match in CODE_SPAN.finditer(line)]
        for match in re.finditer(form.pattern, line):
            if not any(start <= match.start() < end for start, end in hidden):
                yield _link(form, number, match)


def _link(form: LinkForm, number: int, match: re.Match[str]) -> Link:
    parts = match.groupdict()
    target = unquote(match["target"].replace(form.space, " "))
    return Link(
        "inline" if "label" in parts else "mention",
        number,
        match.span(),
        match.span("target"),
        target,
        anchor=parts.get("anchor") or "",
        label=parts.get("label", target),
        anchor_end=match.end("anchor") if parts.get("anchor") else 0,
        form=form.name,
        doubtful=_EXAMPLE.search(match.string, 0, match.end()) is not None,
    )
