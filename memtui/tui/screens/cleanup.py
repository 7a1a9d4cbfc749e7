"""The Cleanup screen: what may be outdated, by reason."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.widgets import Static

from memtui.engine import REASONS, Candidate, Library, NotFound, Proposal, Review
from memtui.engine.base.formatting import counted, short_date
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import prompt_keys
from memtui.tui.rendering.text import BOLD, block, joined, line, lines, spread
from memtui.tui.screens.listing import ListScreen
from memtui.tui.screens.review import ReviewScreen, confirm_and_apply
from memtui.tui.widgets.bars import Hint

_MOST_LISTED = 300


class Group(NamedTuple):
    #: Empty for everything.
    reasons: list[str]
    candidates: list[Candidate]
    in_bulk: list[Candidate]

    @property
    def name(self) -> str:
        return ", ".join(self.reasons) or "everything"


class CleanupScreen(ListScreen[Group]):
    BINDINGS = prompt_keys(remove_all="a", review="r", keep_all="n", back="c")
    HELP = (
        "Choose a group, or everything. Then a removes all of it, r reviews it one by one, n keeps all of it for a "
        "while, and c cancels. Nothing is removed before a last confirmation; then a checkpoint is taken, and one undo "
        "brings it all back. Important memories and other programs' files are never removed in bulk."
    )

    def __init__(self) -> None:
        super().__init__()
        self.headline = Static(id="headline")
        self.proposal = Proposal([], 0, False)
        self.left_review: Review | None = None

    def header(self) -> ComposeResult:
        yield self.headline

    def hints(self) -> list[Hint]:
        if not self.rows.items:
            return [self.hint("back"), self.hint("undo")]
        resumes = self.left_review and self.rows.selected and self.left_review.reasons == self.rows.selected.reasons
        return [
            *(Hint("a", "remove all", "remove_all"), Hint("r", "resume review" if resumes else "review", "review")),
            *(Hint("n", "keep all", "keep_all"), Hint("c", "cancel", "back"), self.hint("undo")),
            self.hint("scroll_detail_down", pair="scroll_detail_up"),
        ]

    def fetch(self, library: Library, typed: str) -> Sequence[Group]:
        self.proposal = proposal = library.cleanup.propose()
        self.left_review = library.cleanup.suspended(proposal)
        choices = [[], *([reason] for reason in REASONS)]
        choices += [r for r in (self.app.start.cleanup_reasons, self.left_review and self.left_review.reasons) if r]
        groups = {tuple(r): Group(r, proposal.select(r), proposal.removable_in_bulk(r)) for r in choices}
        return [group for group in groups.values() if group.candidates]

    async def arrive(self) -> None:
        first_visit = not self.rows.items
        await super().arrive()
        wanted = self.app.start.cleanup_reasons or (self.left_review.reasons if self.left_review else [])
        if first_visit:
            self.rows.move_to(next((n for n, group in enumerate(self.rows.items) if group.reasons == wanted), 0))

    async def reload(self) -> None:
        await super().reload()
        palette, proposal = self.palette, self.proposal
        self.app.store_status.outdated = count = len(proposal.select())
        title = line(f"{counted(count, 'memory')} may be outdated" if count else "Nothing looks outdated", BOLD)
        if review := self.left_review:
            progress = f"{len(review.decisions)} of {len(review.candidates)} decided"
            title = joined(title, line(f"a review was left with {progress}", palette.warning))
        note = f"Loads have been counted since {short_date(datetime.fromtimestamp(proposal.counting_since))}"
        if not proposal.stale_is_meaningful and proposal.select(["stale"]):
            note += ", so “everything” omits stale ones."
        self.headline.update(lines(title, line(note, palette.muted)))
        self.app.refresh_bars()

    def draw(self, item: Group, width: int) -> Sequence[Text]:
        meaning = REASONS.get(item.name, "").partition(";")[0]
        name = Text.assemble(line(f"{len(item.candidates):>4} ", self.palette.warning), line(f"{item.name:<15}", BOLD))
        return [spread(Text.assemble(name, line(meaning, self.palette.muted)), Text(), width)]

    def identity(self, item: Group) -> object:
        return item.name

    def caption(self) -> Text:
        return line("Reasons")

    def if_empty(self) -> str:
        return (
            "Memories turn up here when they are duplicates, empty, expired, deprecated, voted down, or old and unused."
        )

    def describe(self, library: Library, item: Group) -> Text:
        palette, in_bulk = self.palette, {candidate.memory.id for candidate in item.in_bulk}
        rows: list[Text | str] = []
        for candidate in item.candidates[:_MOST_LISTED]:
            only = line("review only", palette.accent) if candidate.memory.id not in in_bulk else None
            reasons = [reason for reason in candidate.reasons if reason in self.proposal.reasons(item.reasons)]
            evidence = (f"{reason}: " * (not item.reasons) + candidate.reasons[reason] for reason in reasons)
            rows += [joined(candidate.memory.title, only), block("  " + "; ".join(evidence), palette.muted)]
        more = len(item.candidates) - _MOST_LISTED
        return lines(*rows, *[f"… and {more:,} more"] * (more > 0))

    def on_row_list_moved(self) -> None:
        self.app.refresh_bars()

    async def open(self, item: Group) -> None:
        self.action_review()

    @blocking_action
    async def action_remove_all(self) -> None:
        group = await self.current_row()
        if not group.in_bulk:
            raise NotFound("These can only be removed one by one. Press r to review them.")
        left = len(group.candidates) - len(group.in_bulk)
        note = f"{left} more can only be removed in a review, and stay." * bool(left)
        await confirm_and_apply(self, Review.deciding_all(group.in_bulk, "remove", group.reasons), note)

    @blocking_action
    async def action_keep_all(self) -> None:
        group = await self.current_row()
        review = Review.deciding_all(group.candidates, "keep", group.reasons)
        await self.app.change(lambda library: library.cleanup.apply(review))
        kept, days = counted(len(group.candidates), "memory"), self.app.settings.cleanup.keep_days
        self.app.toast(f"Kept {kept}, not to be offered again for {days:g} days. Undo with {self.key('undo')}.")

    @blocking_action
    async def action_review(self) -> None:
        group, left = await self.current_row(), self.left_review
        review = left if left and left.reasons == group.reasons else Review(group.candidates, group.reasons)
        if left and left is not review:  # what was decided about the same memories still holds
            ids = {candidate.memory.id for candidate in group.candidates}
            review.decisions = {key: decision for key, decision in left.decisions.items() if key in ids}
        await self.app.open_screen(ReviewScreen(review))
