"""Review cleanup candidates, one key for each. Nothing happens to them until the last confirmation."""

import asyncio
from dataclasses import replace

from rich.style import Style
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from memtui.engine import DECISIONS, Candidate, Hit, Memory, Review
from memtui.engine.base.formatting import counted, short_date, short_folder
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind, prompt_keys
from memtui.tui.dialogs.simple import Confirm
from memtui.tui.rendering.text import BOLD, bar, block, joined, line, lines
from memtui.tui.rendering.themes import Palette
from memtui.tui.screens.base import BaseScreen
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.comparison import Comparison
from memtui.tui.widgets.lines import LineView
from memtui.tui.widgets.memory_pane import MemoryPane, document_if_there

# On screen, "promote" only ever means moving a memory into the repository.
_LABELS = {name: name for name in DECISIONS} | {"promote": "raise"}


async def confirm_and_apply(screen: BaseScreen, review: Review, note: str, key: str = "y") -> bool:
    counts, palette = review.counts(), screen.palette
    rows = [
        Text.assemble(line(f"{_LABELS[name].title():<10}", _style_of(name, palette) + BOLD), counted(count, "memory"))
        for name, count in counts.items()
    ]
    safety = "A checkpoint is taken first, and one undo brings it all back." * ("remove" in counts)
    message = lines(*rows, "", block(f"{safety}\n{note}".strip(), palette.muted))
    verb = f"Remove {counts['remove']}" if "remove" in counts else "Apply"
    if not await screen.app.ask(Confirm("Apply the cleanup?", message, verb, key)):
        return False
    result = await screen.app.change(lambda library: library.cleanup.apply(review), "cleaning up")
    screen.app.toast_operation(result.operation)
    if result.spared:
        screen.app.toast(f"{counted(len(result.spared), 'memory')} stayed, as the last copy of a text.", "warning")
    return True


class ReviewScreen(BaseScreen):
    BINDINGS = [
        *bind("up", "down", "view"),
        *prompt_keys(**{f"decide({name!r})": key for name, key in zip(DECISIONS, "yndp", strict=True)}),
        *prompt_keys(skip="s,right", step_back="b,left", finish="f,enter", back="escape,c"),
        *prompt_keys(**{"page(1)": "pagedown,space", "page(-1)": "pageup"}),
    ]
    SHOWS_BASKET = False
    HELP = (
        "y removes, n keeps (it is not offered again for a while), d deprecates, p raises to important, s skips and "
        "b steps back. f finishes with what is decided so far. Esc leaves, and the review can be resumed later."
    )

    def __init__(self, review: Review) -> None:
        super().__init__()
        self.review = review
        self.review.position = min(review.position, len(review.candidates) - 1)
        self.headline = Static(id="headline")
        self.pane = MemoryPane()
        self.comparison = Comparison()
        self.comparison.add_class("pane", "text")
        self.comparison.display = False

    @property
    def candidate(self) -> Candidate:
        return self.review.candidates[self.review.position]

    @property
    def view(self) -> LineView:
        return self.pane.view if self.pane.display else self.comparison

    def body(self) -> ComposeResult:
        yield self.headline
        yield Horizontal(self.pane, self.comparison, id="columns")

    def hints(self) -> list[Hint]:
        decisions = [Hint(key, _LABELS[name], f"decide({name!r})") for name, key in zip(DECISIONS, "yndp", strict=True)]
        moves = [Hint("s", "skip", "skip"), Hint("b", "back", "step_back")]
        return [*decisions, *moves, self.hint("view"), Hint("f", "finish", "finish"), Hint("esc", "leave", "back")]

    async def reload(self) -> None:
        self._show()

    async def close(self) -> None:
        await self._remember()
        await super().close()

    def _show(self) -> None:
        palette, review, candidate = self.palette, self.review, self.candidate
        tally = [line(f"{_LABELS[name]} {n}", _style_of(name, palette)) for name, n in review.counts().items()]
        position = line(f"{review.position + 1}/{len(review.candidates)} ", BOLD)
        progress = Text.assemble(position, bar((review.position + 1) / len(review.candidates), 20, palette))
        decision = review.decisions.get(candidate.memory.id)
        decided = decision and line(f"to {_LABELS[decision]}", _style_of(decision, palette) + Style(reverse=True))
        evidence = (
            Text.assemble(line(f"{name}: ", palette.warning), line(why)) for name, why in candidate.reasons.items()
        )
        self.headline.update(lines(joined(progress, *tally, decided, separator="  "), joined(*evidence)))
        self.pane.border_subtitle = self.comparison.border_subtitle = line(
            "f finishes now · esc leaves, to resume later"
        )
        self.spawn(self._show_content(candidate), "detail")

    async def _show_content(self, candidate: Candidate) -> None:
        await asyncio.sleep(0.015)  # a held key passes over what nobody would see
        memory, twin = candidate.memory, candidate.twin if "similar" in candidate.reasons else None
        self.pane.display, self.comparison.display = not twin, bool(twin)
        document = await self.app.read(lambda library: document_if_there(library, memory))
        if twin:
            other = await self.app.read(lambda library: document_if_there(library, twin))
            headings = (self._heading("This one", memory), self._heading("The other", twin))
            self.comparison.compare(headings, (document.body, other.body))
        else:
            self.pane.show(memory, document)

    def _heading(self, role: str, memory: Memory) -> Text:
        palette = self.palette
        facts = joined(line(role, palette.primary), f"#{memory.id}", short_date(memory.date), style=palette.muted)
        return lines(facts, line(memory.title, BOLD), line(short_folder(memory.folder, 1), palette.accent))

    async def _remember(self) -> None:
        snapshot = replace(self.review, decisions=dict(self.review.decisions)) if self.review.candidates else None
        started = snapshot if snapshot and (snapshot.decisions or snapshot.position) else None
        await self.app.read(lambda library: library.cleanup.suspend(started))

    async def _move(self, step: int) -> None:
        position = self.review.position + step
        self.review.position = max(0, min(position, len(self.review.candidates) - 1))
        self._show()
        await self._remember()
        if position == len(self.review.candidates):
            self.action_finish()

    @blocking_action
    async def action_decide(self, decision: str) -> None:
        self.review.decisions[self.candidate.memory.id] = decision
        await self._move(1)

    @blocking_action
    async def action_skip(self) -> None:
        await self._move(1)

    @blocking_action
    async def action_step_back(self) -> None:
        await self._move(-1)

    @blocking_action
    async def action_finish(self) -> None:
        undecided = len(self.review.candidates) - len(self.review.decisions)
        note = f"{undecided} undecided stay as they are." * bool(undecided)
        # Not `y`, which someone may still be holding down.
        if not self.review.decisions or await confirm_and_apply(self, self.review, note, key="a"):
            self.review = replace(self.review, decisions={}, position=0)
            self.action_back()

    @blocking_action
    async def action_view(self) -> None:
        await self.app.open_reader(Hit(self.candidate.memory))

    def action_page(self, pages: int) -> None:
        self.view.scroll_pages(pages)


def _style_of(decision: str, palette: Palette) -> Style:
    styles = (palette.error, palette.success, palette.warning, palette.primary)
    return styles[list(DECISIONS).index(decision)]
