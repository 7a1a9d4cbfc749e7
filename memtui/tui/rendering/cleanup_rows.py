"""A row of the Cleanup screen, and the findings that it opens into."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from rich.style import Style
from rich.text import Text

from memtui.engine import (
    EXPECTED_ERRORS,
    Action,
    Finding,
    Library,
    Memory,
    Offer,
    Review,
    ReviewRow,
    describe_error,
)
from memtui.engine.base.formatting import first_few, short_date, short_folder
from memtui.tui.rendering.diffs import behind_sign, brief_diff, compare, diff_text, signed
from memtui.tui.rendering.text import (
    BOLD,
    PLAIN,
    and_more,
    block,
    highlighted,
    joined,
    line,
    lines,
    short_path,
    spread,
)
from memtui.tui.rendering.themes import Palette

# The engine's words for these mean something else in the app.
_LABELS = {"promote": "raise", "remove": "forget"}
#: The actions whose diff is shown under a finding. A merge is shown once for its whole row.
_DIFFED = ("fix", "reword", "unlink", "cut", "move", "fit", "trim", "deprecate", "promote")
_MOST_LINES = 12
_OPENING_LINES = 6
_MOST_ROW_LINES = 300
_MOST_DIFFS = 500
# A larger merge takes long to work out, so its result is shown once it is ticked.
_MOST_MERGED_UNASKED = 2


def action_label(action: Action) -> str:
    return _LABELS.get(action, action)


def action_style(action: Action, palette: Palette) -> Style:
    styles = {
        "remove": palette.error,
        "cut": palette.error,
        "deprecate": palette.warning,
        "keep": palette.success,
        "fix": palette.success,
    }
    return styles.get(action, palette.primary)


def tally(review: Review, palette: Palette) -> Text:
    """How many ticks each action has."""
    parts = [
        line(f"{action_label(action)} {count:,}", action_style(action, palette))
        for action, count in review.counts().items()
    ]
    return joined(*parts, separator="  ")


def change_preview(library: Library, review: Review, palette: Palette) -> Text:
    """The ticks, what is easy to overlook among them, and all that they will write."""
    change = library.cleanup.change(review)
    parts = [tally(review, palette)]
    cautions = library.cleanup.cautions(review)
    if paths := [draft.memory.path for draft in change.drafts if draft.memory.is_instructions]:
        cautions.append(f"Instruction files change: {first_few(sorted(paths), 3)}.")
    parts += [block(note, palette.warning) for note in (*cautions, *change.notes)]
    if review.findings_to("dismiss"):
        parts.append(line("A dismissed finding stays away until its line changes.", palette.muted))
    if review.findings_to("keep"):
        days = library.settings.cleanup.keep_days
        parts.append(line(f"What is kept is not offered again for {days:g} days.", palette.muted))
    diff = change.diff(_MOST_DIFFS)
    return lines(
        *parts, "", diff_text(diff, palette) if diff else line("No file changes.", palette.muted)
    )


def review_row(row: ReviewRow, review: Review, palette: Palette, width: int) -> Text:
    """A tick, the cause, what is ticked or else proposed, and the number of findings."""
    ticked = review.only(row.findings)
    count = f"{len(row.findings):,}"
    if not ticked:
        tick = line("[ ] ", palette.muted)
        proposed = [action_label(one.proposed.action) for one in row.findings if one.proposed]
        action = line(
            _commonest(proposed, len(row.findings)) if proposed else "decide", palette.muted
        )
    else:
        is_whole = len(ticked) == len(row.findings)
        tick = line("[x] " if is_whole else "[-] ", BOLD)
        chosen = [action_label(offer.action) for offer in ticked.chosen.values()]
        action = line(_commonest(chosen, len(chosen)), palette.primary + BOLD)
        if not is_whole:
            count = f"{len(ticked):,}/{count}"
    title = line(row.title, palette.muted if row.historical else PLAIN)
    return spread(Text.assemble(tick, title), Text.assemble(action, f" {count:>2}"), width)


def _commonest(labels: list[str], total: int) -> str:
    """The commonest label, with a plus unless so many have it."""
    label, count = Counter(labels).most_common(1)[0]
    return label if count == total else f"{label}+"


class RowPainter:
    """Draws the findings of one row, each with its tick and its change. It reads files."""

    def __init__(
        self, library: Library, row: ReviewRow, review: Review, palette: Palette, diffs: "DiffCache"
    ) -> None:
        self.library = library
        self.row = row
        self.review = review
        self.palette = palette
        self.diffs = diffs
        #: The changes that have been shown. Several findings can call for one cut.
        self._shown: set[tuple[int, Offer]] = set()
        evidence = {finding.evidence for finding in row.findings}
        self._shares_evidence = row.reason == "drifted" and len(evidence) == 1

    def opening(self) -> Text:
        """What all the findings have in common: the commit, or the copy that stays."""
        if self.row.stays:
            return Text.assemble(
                line("Stays  ", self.palette.success + BOLD), self._name(self.row.stays)
            )
        commits = dict.fromkeys(map(_commit_of, self.row.findings))
        named = [line(commit, self.palette.muted) for commit in commits if commit]
        evidence = (
            [line(self.row.findings[0].evidence.replace("`", ""))] if self._shares_evidence else []
        )
        return lines(
            *evidence,
            *named[:2],
            *and_more(len(named) - 2, "commit", self.palette),
            *self._proposals(),
        )

    def _proposals(self) -> list[Text]:
        """What ticking the row would do, if that is not the same for all of its findings."""
        proposed = Review()
        proposed.tick(self.row.findings)
        left = len(self.row.findings) - len(proposed)
        if not proposed or (len(proposed.counts()) == 1 and not left):
            return []
        parts = (line("Proposed:", self.palette.muted), tally(proposed, self.palette))
        return [
            joined(
                joined(*parts, separator=" "),
                f"{left:,} left to you" if left else "",
                style=self.palette.muted,
            )
        ]

    def finding(self, finding: Finding) -> Text:
        offer = self.review.chosen.get(finding) or finding.proposed
        # The diff of a fix says what has become of the old words.
        is_plain_fix = offer is not None and offer.action == "fix" and bool(offer.text)
        details = [] if self._shares_evidence or is_plain_fix else self._evidence(finding)
        if finding.verdict:
            details += [line(text, self.palette.muted) for text in finding.verdict.grounds]
        if offer and offer.action == "remove":
            details += self._backlinks(finding.memory)
        details += self._change(finding, offer)
        return lines(
            self._heading(finding, offer), *(Text.assemble("    ", part) for part in details)
        )

    def closing(self) -> Text:
        """What a merge would do, or the text of a row's only memory."""
        merge = self.review.only(self.row.findings)
        if not merge and len(self.row.findings) <= _MOST_MERGED_UNASKED:
            merge.tick(self.row.findings)
        if merging := merge.findings_to("merge"):
            heading = line("What the merge changes", self.palette.primary + BOLD)
            try:
                rows = self.diffs.diff(self.library, merge.only(merging)).split("\n")
            except EXPECTED_ERRORS as error:
                return block(describe_error(error), self.palette.error)
            diff = diff_text("\n".join(rows[:_MOST_ROW_LINES]), self.palette)
            return lines(
                heading, diff, *and_more(len(rows) - _MOST_ROW_LINES, "line", self.palette)
            )
        (first, *others) = self.row.findings
        if others or first.line or self.row.stays:
            return Text()
        return block("\n".join(self._own_lines(first.memory)[:_MOST_ROW_LINES]))

    def _heading(self, finding: Finding, offer: Offer | None) -> Text:
        palette, memory = self.palette, finding.memory
        is_ticked = finding in self.review.chosen
        tick = line("[x] ", BOLD) if is_ticked else line("[ ] ", palette.muted)
        if finding.reason == "drifted":
            place = line(f"{short_path(memory.path)}:{finding.line}", palette.accent)
        else:
            place = self._name(memory)
        action = None
        if offer:
            style = action_style(offer.action, palette) + BOLD if is_ticked else palette.muted
            action = line(action_label(offer.action), style)
        past = "a record of past work" if finding.historical else ""
        return Text.assemble(tick, joined(place, action, past, style=palette.muted))

    def _name(self, memory: Memory) -> Text:
        tier = (
            line(memory.tier, self.palette.tier(memory.tier)) if memory.tier != "normal" else None
        )
        folder = line(short_folder(memory.folder, 1), self.palette.accent)
        return joined(
            line(memory.title, BOLD), folder, memory.date_label, tier, style=self.palette.muted
        )

    def _evidence(self, finding: Finding) -> list[Text]:
        evidence = finding.evidence.replace("`", "")
        if stays := self.row.stays:
            evidence = evidence.replace(f"#{stays.id}, “{stays.title}”", "the one that stays")
        parts = [
            line(
                evidence,
                self.palette.muted if finding.reason == "drifted" else self.palette.warning,
            )
        ]
        if finding.kind == "superseded" and finding.other:
            parts.append(
                Text.assemble(line("Successor  ", self.palette.success), self._name(finding.other))
            )
        return parts

    def _backlinks(self, memory: Memory) -> list[Text]:
        titles = [other.title for other in self.library.cleanup.backlinks(memory)]
        return [line(f"Linked from {first_few(titles, 3)}", self.palette.warning)] if titles else []

    def _change(self, finding: Finding, offer: Offer | None) -> list[Text]:
        """The lines that the offer changes, or else those that the finding is about."""
        if finding.kind == "similar" and self.row.stays and not (offer and offer.action in _DIFFED):
            return self._differences(finding.memory, self.row.stays)
        if offer is None or offer.action not in (*_DIFFED, "remove"):
            return self._stale_text(finding)
        if offer.lines or offer.action == "remove":
            if (finding.memory.id, offer) in self._shown:
                return [line("It goes with the change above.", self.palette.muted)]
            self._shown.add((finding.memory.id, offer))
        if offer.action == "remove":
            return self._stale_text(finding) + self._opening_lines(finding)
        try:
            diff = self.diffs.diff(self.library, Review({finding: offer}))
        except EXPECTED_ERRORS as error:
            return [*self._stale_text(finding), line(describe_error(error), self.palette.error)]
        return brief_diff(diff, finding.memory.path, self.palette, _MOST_LINES)

    def _stale_text(self, finding: Finding) -> list[Text]:
        """The statement around the stale words, since a wrapped line alone is hard to judge."""
        if not finding.spans:
            return []
        with suppress(*EXPECTED_ERRORS, IndexError):  # the file has just changed
            document = self.library.document(finding.memory.id)
            text = document.lines[finding.line - 1]
            spans = finding.spans
            statement = document.statement_at(finding.line - 1)
            if statement and statement.kind in ("paragraph", "item"):
                above = "".join(
                    f"{row.strip()} " for row in document.lines[statement.start : finding.line - 1]
                )
                below = "".join(
                    f" {row.strip()}" for row in document.lines[finding.line : statement.end]
                )
                shift = len(above) - (len(text) - len(text.lstrip()))
                text = above + text.strip() + below
                spans = tuple((start + shift, end + shift) for start, end in spans)
            stale = highlighted(text, spans, self.palette.warning + BOLD)
            return [behind_sign("!", stale, self.palette.warning)]
        return []

    def _opening_lines(self, finding: Finding) -> list[Text]:
        """How a note begins that is to be forgotten for what one of its lines says."""
        if not finding.spans:
            return []
        rows = [row for row in self._own_lines(finding.memory) if row.strip()]
        heading = line(f"All of “{finding.memory.title}” goes:", self.palette.error)
        return [heading, *signed([line(row) for row in rows], [], self.palette, _OPENING_LINES)]

    def _differences(self, copy: Memory, stays: Memory) -> list[Text]:
        """The lines that only the copy has, then those that only the one that stays has."""
        own, kept = self._compared_lines(copy), self._compared_lines(stays)
        shared = set(own) & set(kept)
        sides = compare(
            [row for row in own if row not in shared],
            [row for row in kept if row not in shared],
            self.palette,
        )
        return signed(*sides, self.palette, _MOST_LINES)

    def _compared_lines(self, memory: Memory) -> Sequence[str]:
        """The text, and then the frontmatter, which may be all that differs."""
        values = []
        with suppress(*EXPECTED_ERRORS):
            values = [
                str(value)
                for value in self.library.document(memory.id).values
                if value.role != "stamp"
            ]
        return list(dict.fromkeys([*self._own_lines(memory), *values]))

    def _own_lines(self, memory: Memory) -> list[str]:
        return self.library.cleanup.own_text(memory.id).split("\n")


class DiffCache:
    """The diffs of ticks, kept while their findings are on the screen."""

    def __init__(self) -> None:
        self._diffs: dict[frozenset[tuple[Finding, Offer]], str] = {}

    def diff(self, library: Library, review: Review) -> str:
        key = frozenset(review.chosen.items())
        if key not in self._diffs:
            self._diffs[key] = library.cleanup.diff(review)
        return self._diffs[key]


def _commit_of(finding: Finding) -> str:
    if finding.commit and finding.time:
        day = short_date(datetime.fromtimestamp(finding.time))
        when = "Written in" if finding.never_worked else "Since"
        return f"{when} {finding.commit[:7]}, {day}: “{finding.subject}”"
    return "Since a change that is not committed yet" if finding.uncommitted else ""
