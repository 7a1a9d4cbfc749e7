"""The Triggers screen: every phrase with how it fares, and a box to try a prompt in."""

from collections import Counter
from collections.abc import Callable, Sequence

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal

from memtui.engine import Hit, InvalidInput, Library, TriggerPhrase
from memtui.engine.base.formatting import counted, short_folder
from memtui.engine.browsing import (
    MOST_PHRASES,
    Explained,
    PhraseReport,
    Trial,
    report_phrases,
    try_prompt,
)
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import bind
from memtui.tui.dialogs.picker import Choice, Picker
from memtui.tui.dialogs.simple import Confirm, Prompt
from memtui.tui.rendering.text import BOLD, PLAIN, and_more, joined, line, lines, spread
from memtui.tui.screens.listing import ListScreen
from memtui.tui.widgets.bars import Hint
from memtui.tui.widgets.safe_input import InputFrame, SafeInput

_EVERY_HOLDER = -1
_PICKABLE_MEMORIES = 5000
_MOST_LISTED = 200
_FLAGS = {"common": "too common", "never": "cannot fire"}
_VIEWS: dict[str, Callable[[PhraseReport], bool]] = {
    "all": lambda report: True,
    "too common": lambda report: report.flag == "common",
    "cannot fire": lambda report: report.flag == "never",
    "have fired": lambda report: bool(report.fired),
    "have not fired": lambda report: not report.fired,
}


class TriggersScreen(ListScreen[PhraseReport]):
    BINDINGS = bind("add", "delete", "clear", "mark", "mark_all", "filter")
    FILTER = "Find a phrase"
    HELP = (
        "A memory surfaces when a prompt holds one of its phrases. Authored phrases are in its file, extracted ones "
        "were picked from its text, and learned ones come from searches that ended in a load. The figure is how often "
        "a phrase has made the hook give a memory. Tab reaches the box for trying a prompt.\n\n"
        "To prune, show the flagged phrases with the filter key, mark them all, and remove them."
    )

    def __init__(self) -> None:
        super().__init__()
        self.prompt = SafeInput(placeholder="Try a prompt")
        self.marked: set[str] = set()
        #: A key of `_VIEWS`.
        self.showing = "all"
        self._flags: Counter[str | None] = Counter()

    def header(self) -> ComposeResult:
        yield Horizontal(InputFrame(self.filter), InputFrame(self.prompt), id="entries")

    def hints(self) -> list[Hint]:
        if self.is_typing:
            return [
                Hint("↑↓", "move", ""),
                self.hint("open", "list"),
                self.hint("switch_focus", "next"),
            ]
        looking = [self.hint("switch_focus", "try a prompt"), self.hint("filter", "flagged")]
        pruning = [
            self.hint("mark"),
            self.hint("delete", "remove"),
            self.hint("add"),
            self.hint("query", "find"),
        ]
        return [*looking, *pruning, self.hint("mark_all"), self.hint("clear")]

    def prompt_to_try(self) -> str:
        return self.prompt.value or super().prompt_to_try()

    def fetch(self, library: Library, typed: str) -> Sequence[PhraseReport]:
        reports = report_phrases(library, typed)
        self._flags = Counter(report.flag for report in reports)
        return list(filter(_VIEWS[self.showing], reports))

    async def reload(self) -> None:
        await super().reload()
        # Only listed phrases are removed.
        if hidden := self.marked - {item.entry.phrase for item in self.rows.items}:
            self._mark(self.marked - hidden)

    def draw(self, item: PhraseReport, width: int) -> Sequence[Text]:
        palette, entry = self.palette, item.entry
        styles = {
            "learned": palette.success,
            "authored": palette.accent,
            "extracted": palette.muted,
        }
        flag = line(_FLAGS[item.flag], palette.warning) if item.flag else None
        origins = joined(
            flag, *(line(origin, styles[origin]) for origin in entry.origins), separator=" "
        )
        times = f"{item.fired.total():,}×" if item.fired else "·"
        fired = line(f"{times:>5}", BOLD if item.fired else palette.muted)
        mark = line("● " if entry.phrase in self.marked else "", palette.primary)
        phrase = Text.assemble(mark, line(entry.phrase, palette.muted if item.flag else PLAIN))
        return [spread(phrase, Text.assemble(origins, fired), width)]

    def identity(self, item: PhraseReport) -> object:
        return item.entry.phrase

    def caption(self) -> Text:
        count = counted(len(self.rows.items), "phrase")
        if self._flags.total() == MOST_PHRASES:
            count = f"the first {count}"
        flagged = [
            f"{self._flags[flag]:,} {label}" for flag, label in _FLAGS.items() if self._flags[flag]
        ]
        marked = f"{len(self.marked):,} marked" if self.marked else ""
        return joined(count, marked, *(flagged if self.showing == "all" else [self.showing]))

    def if_empty(self) -> str:
        if self.showing != "all":
            return "There is no such phrase."
        return (
            "No memory has a trigger phrase yet. The hook still gives a memory whose text fits a prompt: "
            "try one to see. You can add phrases, and loading a search result teaches some."
        )

    def describe(self, library: Library, item: PhraseReport) -> Text:
        palette, uses = self.palette, library.catalog.agent_use()
        rows: list[Text | str] = []
        for use in item.entry.memories[:_MOST_LISTED]:
            origin = f"learned from the search “{use.query}”" if use.query else use.origin
            fired = (
                "" if use.origin == "learned" else f"fired {counted(item.fired[use.id], 'time')}"
            )
            used = uses.get(use.id)
            in_all = f"in all given {used.given}, read {used.read}" if used else ""
            rows += [
                line(use.title),
                joined(f"  #{use.id}", origin, fired, in_all, style=palette.muted),
            ]
            if obstacle := item.obstacles.get(use.id):
                rows.append(line(f"  Cannot fire: {obstacle}.", palette.warning))
        return lines(*rows, *and_more(len(item.entry.memories) - _MOST_LISTED, "memory", palette))

    async def show_detail(self) -> None:
        prompt, trying = self.prompt.value, self.focused is self.prompt
        if trying != self.has_class("-trying"):
            self.detail.show(Text())  # what is there does not belong under the new title
        self.detail.border_title = "This prompt would surface" if trying else "Memories"
        self.set_class(not (trying or self.rows.items), "-empty")
        self.set_class(trying, "-trying")
        if not trying:
            await super().show_detail()
        elif prompt.strip():
            self.detail.show(
                self._trial_text(
                    await self.app.report_thread(lambda library: try_prompt(library, prompt))
                )
            )
        else:
            self.detail.show(line("Type what you might ask your agent.", self.palette.muted))

    def _trial_text(self, trial: Trial) -> Text:
        palette = self.palette

        def explain(each: Explained, sign: Text) -> list[Text]:
            phrases = (
                Text.assemble(line(phrase, palette.match), line(f" {origin}", palette.muted))
                for phrase, origin in each.phrases.items()
            )
            why = Text.assemble("  ", joined(*phrases, each.why, style=palette.muted))
            return [Text.assemble(sign, line(each.memory.title, BOLD)), why]

        given = [row for each in trial.given for row in explain(each, line("✓ ", palette.success))]
        missed = [
            row for each in trial.misses for row in explain(each, line("✗ ", palette.warning))
        ]
        heading = [Text(), line("Nearest misses", palette.primary + BOLD)] if missed else []
        if not given:
            given = [line("Nothing.", palette.muted)]
        return lines(*given, *heading, *missed)

    def on_input_changed(self) -> None:
        self.follow_selection()

    def on_descendant_focus(self) -> None:
        self.follow_selection()

    def action_switch_focus(self) -> None:
        self.set_focus(self.rows if self.focused is self.prompt else self.prompt)

    def step(self, rows: int) -> None:
        """Move the cursor or, while a prompt is tried, scroll its outcome."""
        if self.focused is self.prompt:
            self.detail.scroll_lines(rows)
        else:
            super().step(rows)

    @blocking_action
    async def action_filter(self, name: str = "") -> None:
        if name and name not in _VIEWS:
            raise InvalidInput(f"Show one of: {', '.join(_VIEWS)}.")
        picker = Picker(
            "Show which phrases?", [Choice(view, view) for view in _VIEWS], current=self.showing
        )
        if chosen := name or await self.app.ask(picker):
            self.showing = chosen
        await self.reload()

    @blocking_action
    async def action_mark(self) -> None:
        self._mark(self.marked ^ {(await self.current_row()).entry.phrase})
        self.step(1)

    @blocking_action
    async def action_mark_all(self) -> None:
        await self.settle()
        listed = {item.entry.phrase for item in self.rows.items}
        self._mark(set() if self.marked == listed else listed)

    def _mark(self, phrases: set[str]) -> None:
        self.marked = phrases
        self.rows.border_title = self.caption()
        self.rows.redraw()

    def action_back(self) -> None:
        if self.marked and not self.is_typing:
            self._mark(set())
        else:
            super().action_back()

    async def open(self, item: PhraseReport) -> None:
        if memory_id := await self._choose_holder(item.entry, "View which memory?"):
            await self.app.open_reader(
                Hit(await self.app.read(lambda library: library.get(memory_id)))
            )

    @blocking_action
    async def action_add(self) -> None:
        phrase = await self.app.ask(Prompt("Add a trigger phrase", example="payment retry"))
        if not phrase:
            return
        memories = await self.app.report_thread(lambda library: _likely_first(library, phrase))
        if memory_id := await self.app.ask(
            Picker(f"Which memory should “{phrase}” surface?", memories)
        ):
            await self.app.apply(
                lambda library: library.triggers.add(memory_id, phrase),
                otherwise="It has that trigger already.",
            )

    @blocking_action
    async def action_delete(self) -> None:
        item = (await self.current_row()).entry
        if phrases := set(self.marked):
            question = "They are taken from every memory that has them. One undo brings them back."
            if await self.app.ask(
                Confirm(f"Remove {counted(len(phrases), 'phrase')}?", question, "Remove")
            ):
                await self.app.apply(
                    lambda library: library.triggers.remove_all(phrases), "removing"
                )
            return
        everyone = Choice(_EVERY_HOLDER, f"All {len(item.memories)}")
        if chosen := await self._choose_holder(
            item, f"Remove “{item.phrase}” from which memory?", everyone
        ):
            target = None if chosen == _EVERY_HOLDER else chosen
            await self.app.apply(lambda library: library.triggers.remove(item.phrase, target))

    @blocking_action
    async def action_clear(self) -> None:
        question = (
            "Every phrase that was learned from a search is removed. "
            "Authored and extracted ones stay."
        )
        if await self.app.ask(Confirm("Clear the learned triggers?", question, "Clear")):
            await self.app.apply(
                lambda library: library.triggers.clear_learned(),
                otherwise="Nothing has been learned yet.",
            )

    async def _choose_holder(
        self, item: TriggerPhrase, title: str, *more: Choice[int]
    ) -> int | None:
        choices = list(
            {use.id: Choice(use.id, use.title, use.origin) for use in item.memories}.values()
        )
        if len(choices) == 1:
            return choices[0].value
        return await self.app.ask(Picker(title, [*choices, *more]))


def _likely_first(library: Library, phrase: str) -> list[Choice[int]]:
    """The memories that the phrase finds, then the newest."""
    hits = [
        *library.search(phrase, mode="keyword").hits,
        *library.search(limit=_PICKABLE_MEMORIES).hits,
    ]
    memories = {hit.memory.id: hit.memory for hit in hits}.values()
    return [Choice(memory.id, memory.title, short_folder(memory.folder, 1)) for memory in memories]
