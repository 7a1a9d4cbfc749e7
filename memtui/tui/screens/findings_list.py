"""What Cleanup shows, and moving through it: the reasons, the rows, and the findings of a row."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal, Vertical
from textual.widgets import Static

from memtui.engine import (
    Finding,
    Hit,
    Library,
    Memory,
    NotFound,
    Proposal,
    Review,
    ReviewRow,
    Snippet,
    carry_over,
)
from memtui.engine.auditing import Audit, Shares
from memtui.engine.base.formatting import counted, short_date, short_folder
from memtui.engine.base.words import fold
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind
from memtui.tui.rendering.cleanup_rows import DiffCache, RowPainter, action_label, review_row, tally
from memtui.tui.rendering.text import BOLD, and_more, joined, line, lines
from memtui.tui.screens.listing import ListScreen
from memtui.tui.widgets.bars import ChoiceBar
from memtui.tui.widgets.blocks import BlockView
from memtui.tui.widgets.comparison import Comparison
from memtui.tui.widgets.lines import LineView
from memtui.tui.widgets.memory_pane import MemoryPane, document_if_there
from memtui.tui.widgets.safe_input import InputFrame

_VIEWS = {
    "Everything": [],
    "Code has moved on": ["drifted"],
    "Says it is replaced": ["superseded"],
    "Copies": ["duplicate", "similar"],
    "Empty": ["empty"],
    "Expired": ["expired"],
    "Temporary": ["temporary"],
    "Deprecated": ["deprecated"],
    "Voted down": ["low-confidence"],
    "Old and unused": ["stale"],
}
# Each finding's change is worked out to be shown, so a long row is drawn a page at a time.
_FINDINGS_PER_PAGE = 40
_FINDINGS_PER_JUMP = 10


class ReasonView(NamedTuple):
    """The rows for some reasons."""

    name: str
    #: Empty for everything.
    reasons: list[str]
    rows: list[ReviewRow]

    @property
    def findings(self) -> int:
        return sum(len(row.findings) for row in self.rows)


class FindingsList(ListScreen[ReviewRow]):
    """The findings, in rows by cause.

    The cursor is on a row, or on one of its findings. One by one, the note's text shows too.
    """

    BINDINGS = bind(
        "forward",
        "close_row",
        "next_match",
        "previous_match",
        "one_by_one",
        "next_reason",
        "previous_reason",
    )
    FILTER = "Filter by title, path or evidence"
    SHOWS_BASKET = False

    def __init__(self) -> None:
        super().__init__()
        self.headline = Static(id="headline")
        self.reason_bar = ChoiceBar(self._show_reasons)
        self.filter_box = InputFrame(self.filter)
        self.findings = BlockView(id="findings")
        self.findings.add_class("pane")
        self.pane = MemoryPane()
        self.comparison = Comparison()
        self.comparison.add_class("pane", "text")
        for widget in (self.reason_bar, self.filter_box, self.pane, self.comparison):
            widget.display = False

        self.proposal: Proposal | None = None
        self.shares = Shares()
        #: Over all findings, so that ticks last from one reason to the next.
        self.review = Review()
        self.diffs = DiffCache()
        #: The place of the cursor among the row's findings. None while it is on the row itself.
        self.position: int | None = None
        self.is_one_by_one = False
        self._views = [ReasonView("Everything", [], [])]
        self._view = self._views[0]
        #: The row that the cursor was last seen on, and the first of its findings that is drawn.
        self._row_key = ""
        self._first_drawn = 0

    @property
    def view(self) -> LineView:
        if self.pane.display:
            return self.pane.view
        return self.comparison if self.comparison.display else self.findings

    @property
    def finding(self) -> Finding | None:
        """The one under the cursor, if that is in a row."""
        row = self.rows.selected
        if row is None or self.position is None:
            return None
        return row.findings[min(self.position, len(row.findings) - 1)]

    def listed(self) -> list[Finding]:
        return [finding for row in self.rows.items for finding in row.findings]

    def body(self) -> ComposeResult:
        yield from (self.headline, self.reason_bar, self.filter_box)
        reading = Vertical(self.findings, self.pane, self.comparison, id="reading")
        yield Horizontal(self.rows, reading, id="columns", classes="stacking")

    def available_actions(self) -> list[str]:
        return [name for name in super().available_actions() if name != "switch_focus"]

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """Leave ← and → to the text cursor while the filter is typed."""
        return not (self.is_typing and parameters in (("forward",), ("close_row",)))

    # Reading the findings

    async def arrive(self) -> None:
        """Show the findings that are at hand, and then work them out again."""
        at_hand = self.app.proposals.latest
        await super().arrive()
        if self.proposal is at_hand:
            self.spawn(self.propose_again(), "proposal")

    async def reload(self) -> None:
        is_first = self.proposal is None
        is_awaited = is_first or not self.app.input_queue.is_idle
        with self.app.working("reading"):
            proposal = await self.app.report_thread(partial(self._propose, is_awaited=is_awaited))
            if proposal and proposal is not self.proposal:
                await self._take(proposal)
            self.shares = await self.app.report_thread(lambda library: Audit(library).shares())
        await super().reload()
        if is_first and self.review.at:
            rows = enumerate(self.rows.items)
            self.rows.move_to(
                next((index for index, row in rows if self.review.at in row.findings), 0)
            )
        self.show_ticks()

    async def propose_again(self) -> None:
        self.app.proposals.renew()
        await self.reload()

    def _propose(self, library: Library, *, is_awaited: bool) -> Proposal | None:
        """The findings, which must not lack those of a note that was edited since its check.

        If the user waits for them, the check is run here. Otherwise there are none to show until
        the check in the background has ended.
        """
        if self.app.store_status.lacks_findings(library):
            if not is_awaited:
                return None
            library.checks.run()
        return self.app.proposals.current(library)

    async def _take(self, proposal: Proposal) -> None:
        is_first = self.proposal is None
        wanted = self.app.start.cleanup_reasons if is_first else self._view.reasons

        def read(library: Library) -> tuple[Review | None, list[ReasonView], list[str]]:
            left = library.cleanup.suspended(proposal) if is_first else None
            reasons = left.reasons if left is not None and not wanted else wanted
            return left, _views_of(proposal, reasons), reasons

        left, self._views, reasons = await self.app.report_thread(read)
        self.review.at = self.finding or self.review.at
        self.review = carry_over(self.review, proposal) if left is None else left
        self.proposal, self.diffs = proposal, DiffCache()
        self._view = next((view for view in self._views if view.reasons == reasons), self._views[0])
        self.app.store_status.outdated = self._views[0].findings

    def fetch(self, library: Library, typed: str) -> Sequence[ReviewRow]:
        """The rows, each with only the findings that the filter lets through."""
        words = fold(typed).split()
        if not words:
            return self._view.rows
        narrowed = (_narrowed(row, words) for row in self._view.rows)
        return [row for row in narrowed if row.findings]

    def cursor_in(self, items: Sequence[ReviewRow]) -> int:
        """Stay on the row and, within it, on the finding."""
        index = super().cursor_in(items)
        if self.position is not None and self.finding not in items[index].findings:
            findings = items[index].findings
            self.position = findings.index(self.review.at) if self.review.at in findings else 0
        return index

    def identity(self, item: ReviewRow) -> object:
        return item.key

    # Drawing

    def draw(self, item: ReviewRow, width: int) -> Sequence[Text]:
        return [review_row(item, self.review, self.palette, width)]

    def caption(self) -> Text:
        shown, total = len(self.listed()), self._view.findings
        return joined(self._view.name, f"{shown:,} of {total:,}" if shown < total else "")

    def if_empty(self) -> str:
        if self.app.store_status.is_checking:
            return (
                "The memories are being checked against the code. "
                "What is found will be listed here."
            )
        listed = (
            "Memories turn up here when they cite what is gone, are replaced, copied, empty, "
            "expired or voted down."
        )
        coverage = self.proposal.coverage.summary if self.proposal else ""
        audited = f"Audit: {self.shares.summary}." if self.shares.statements else ""
        return "\n\n".join(filter(None, (coverage, audited, listed)))

    def show_ticks(self) -> None:
        """Draw everything that depends on the ticks or the cursor."""
        self.rows.redraw()
        self.headline.update(self._headline())
        names = [f"{view.name} {view.findings:,}" for view in self._views]
        self.reason_bar.show(names, self._views.index(self._view))
        # With one reason there is nothing to choose.
        self.reason_bar.display = any(
            view.findings != self._views[0].findings for view in self._views
        )
        self.filter_box.display = self.is_typing or bool(self.filter.value)
        if self.finding is None:
            self.position, self.is_one_by_one = None, False
        self.set_class(self.position is not None, "-in-row")
        self.set_class(self.is_one_by_one, "-one-by-one")
        self.follow_selection()
        self.app.refresh_bars()

    def _headline(self) -> Text:
        status, palette = self.app.store_status, self.palette
        parts = []
        if self._view.rows:
            parts.append(line(counted(self._view.findings, "finding"), BOLD))
        if status.is_checking:
            parts.append(line("Still checking…", BOLD))
        elif not self._view.rows:
            parts.append(line("No findings in what could be checked", BOLD))
        if self.review:
            ticked = line(f"{counted(len(self.review), 'change')} ticked:", palette.muted)
            parts.append(joined(ticked, tally(self.review, palette), separator=" "))
        elif (
            self._view.reasons == ["stale"]
            and self.proposal
            and not self.proposal.stale_is_meaningful
        ):
            since = short_date(datetime.fromtimestamp(self.proposal.counting_since))
            parts.append(line(f"use is counted only since {since}", palette.muted))
        elif self._view.rows and self.shares.statements:
            parts.append(line(f"audit: {self.shares.in_brief}", palette.muted))
        return joined(*parts, style=palette.muted)

    async def show_detail(self) -> None:
        row, finding = self.rows.selected, self.finding
        if row is None:
            return
        position = row.findings.index(finding) if finding else 0
        size = 1 if self.is_one_by_one else _FINDINGS_PER_PAGE
        first = position - position % size
        review, diffs, is_brief = self.review.copy(), self.diffs, self.is_one_by_one

        def paint(library: Library) -> list[Text]:
            painter = RowPainter(library, row, review, self.palette, diffs)
            blocks = [painter.opening(), *map(painter.finding, row.findings[first : first + size])]
            if not is_brief:
                blocks += and_more(len(row.findings) - first - size, "finding", self.palette)
                blocks.append(painter.closing())
            return blocks

        blocks = await self.app.report_thread(paint)
        cursor = position - first + 1 if finding else None  # the opening comes before the findings
        self.findings.show(blocks, cursor, keep_place=self._described == (row.key, first))
        self._described, self._first_drawn = (row.key, first), first
        self.findings.border_title = joined(
            self._place(row, position) if finding else "", row.title
        )
        await self._show_text(finding if is_brief else None)

    def _place(self, row: ReviewRow, position: int) -> str:
        """Which finding the cursor is on: of its row or, one by one, of all that are listed."""
        if not self.is_one_by_one:
            return f"{position + 1}/{len(row.findings)}"
        sizes = [len(listed.findings) for listed in self.rows.items]
        return f"{sum(sizes[: self.rows.index]) + position + 1}/{sum(sizes)}"

    async def _show_text(self, finding: Finding | None) -> None:
        """Show the note of a finding at its line, or beside the one that it resembles."""
        other = finding.other if finding and finding.kind == "similar" else None
        self.pane.display = finding is not None and other is None
        self.comparison.display = other is not None
        if finding and other:
            own = await self.app.read(lambda library: document_if_there(library, finding.memory))
            theirs = await self.app.read(lambda library: document_if_there(library, other))
            headings = (self._side("This one", finding.memory), self._side("The other", other))
            self.comparison.compare(headings, (own.body, theirs.body))
        elif finding:
            await self.pane.show_hit(hit_at(finding))

    def _side(self, role: str, memory: Memory) -> Text:
        palette = self.palette
        facts = joined(
            line(role, palette.primary), f"#{memory.id}", memory.date_label, style=palette.muted
        )
        return lines(
            facts, line(memory.title, BOLD), line(short_folder(memory.folder, 1), palette.accent)
        )

    # Moving

    def step(self, rows: int) -> None:
        """Move among the rows or, from a finding, among the findings of all rows."""
        if self.position is None:
            super().step(rows)
        elif self.rows.items:
            places = [
                (index, n)
                for index, row in enumerate(self.rows.items)
                for n in range(len(row.findings))
            ]
            here = places.index((self.rows.index, 0)) + self.position
            index, self.position = places[max(0, min(here + rows, len(places) - 1))]
            self.rows.move_to(index)
        self._row_key = self.rows.selected.key if self.rows.selected else ""
        self.show_ticks()

    def on_row_list_moved(self) -> None:
        """Take the cursor out of the findings after a click on another row."""
        row = self.rows.selected
        if row and row.key != self._row_key:
            self._row_key, self.position = row.key, None
            self.show_ticks()

    def on_block_view_clicked(self, event: BlockView.Clicked) -> None:
        position = self._first_drawn + event.index - 1
        if self.rows.selected and event.index and position < len(self.rows.selected.findings):
            self._enter_row(self.rows.selected, position)

    def on_descendant_focus(self) -> None:
        self.filter_box.display = self.is_typing or bool(self.filter.value)

    def _enter_row(self, row: ReviewRow, position: int) -> None:
        self._row_key, self.position = row.key, position
        self.show_ticks()

    @blocking_action
    async def action_forward(self) -> None:
        row = await self.current_row()
        if self.position is None:
            self._enter_row(row, 0)

    def action_close_row(self) -> None:
        self.position = None
        self.show_ticks()

    @blocking_action
    async def action_one_by_one(self) -> None:
        row = await self.current_row()
        self.is_one_by_one = not self.is_one_by_one
        if self.position is not None:
            self.show_ticks()
        else:
            left_at = self.review.at
            self._enter_row(row, row.findings.index(left_at) if left_at in row.findings else 0)

    def action_next_match(self) -> None:
        self._go_to_unticked(1)

    def action_previous_match(self) -> None:
        self._go_to_unticked(-1)

    @blocking_action
    async def _go_to_unticked(self, direction: int) -> None:
        row = await self.current_row()
        if self.position is None:
            self._enter_row(row, 0)
            if direction > 0 and self.finding not in self.review.chosen:
                return
        listed = self.listed()
        here = listed.index(self.finding or row.findings[0])
        places = range(here + 1, len(listed)) if direction > 0 else range(here - 1, -1, -1)
        for place in places:
            if listed[place] not in self.review.chosen:
                self.step(place - here)
                return
        raise NotFound("All the others that way are ticked.")

    def action_next_page(self, _number: str = "") -> None:
        self._move(self._page)

    def action_previous_page(self) -> None:
        self._move(-self._page)

    @property
    def _page(self) -> int:
        return self.rows.rows_in_view if self.position is None else _FINDINGS_PER_JUMP

    def action_last(self) -> None:
        self._move(self._view.findings)

    def action_first(self) -> None:
        self._move(-self._view.findings)

    def action_back(self) -> None:
        if self.position is not None and not self.is_typing:
            self.action_close_row()
        else:
            super().action_back()

    def action_query(self) -> None:
        self.action_close_row()
        self.filter_box.display = True
        super().action_query()

    def action_next_reason(self) -> None:
        self._show_reasons(self._views.index(self._view) + 1)

    def action_previous_reason(self) -> None:
        self._show_reasons(self._views.index(self._view) - 1)

    @blocking_action
    async def _show_reasons(self, index: int) -> None:
        self._view = self._views[index % len(self._views)]
        self.position = None
        self.rows.show([])  # so that the cursor starts at the top
        await self.reload()


def hit_at(finding: Finding) -> Hit:
    """A finding's memory, to be shown at its line with the stale words marked."""
    words = (finding.cited,) if finding.spans else ()
    return Hit(finding.memory, snippet=Snippet(line=max(finding.line - 1, 0), words=words))


def _views_of(proposal: Proposal, wanted: list[str]) -> list[ReasonView]:
    """Everything, then each reason that has findings.

    The reasons that were asked for count as one.
    """
    named = dict(_VIEWS)
    if wanted not in named.values():
        named[", ".join(wanted)] = wanted
    views = [ReasonView(name, reasons, proposal.rows(reasons)) for name, reasons in named.items()]
    return [view for view in views if view.rows or not view.reasons]


def _narrowed(row: ReviewRow, words: list[str]) -> ReviewRow:
    findings = []
    for finding in row.findings:
        action = action_label(finding.proposed.action) if finding.proposed else "decide"
        memory = finding.memory
        text = fold(
            f"{row.title} {action} {memory.title} {memory.path}:{finding.line} {finding.evidence}"
        )
        if all(word in text for word in words):
            findings.append(finding)
    return replace(row, findings=findings)
