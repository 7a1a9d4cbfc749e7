"""The Cleanup screen: tick what to do about each finding, then apply the ticks as one change.

Every decision takes the row or the finding under the cursor, and then moves the cursor on.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

from memtui.engine import (
    ACTIONS,
    Action,
    Finding,
    Hit,
    InvalidInput,
    Library,
    NotFound,
    Offer,
    Review,
    ReviewRow,
    Statement,
    carry_over,
)
from memtui.engine.base.formatting import counted
from memtui.tui import dialogs
from memtui.tui.core.input_queue import blocking_action
from memtui.tui.core.keys import DECISIONS, bind
from memtui.tui.dialogs.menu import DecisionMenu
from memtui.tui.dialogs.statements import Reword, ask_destination
from memtui.tui.rendering.cleanup_rows import action_label, change_preview, tally
from memtui.tui.rendering.text import short_path
from memtui.tui.screens.actions.auditing import AuditingActions
from memtui.tui.screens.actions.editing import EditingActions
from memtui.tui.screens.findings_list import FindingsList, hit_at
from memtui.tui.widgets.bars import Hint

#: The action in the table of keys that chooses each kind of offer.
_KEY_OF: dict[Action, str] = {
    "fix": "fix",
    "reword": "edit",
    "unlink": "unlink",
    "cut": "delete",
    "move": "move",
    "fit": "fit",
    "dismiss": "dismiss",
    "confirm": "confirm",
    "keep": "dismiss",
    "remove": "remove",
    "merge": "merge",
    "deprecate": "deprecate",
    "promote": "raise",
    "trim": "trim",
}
#: The keys that tick an offer as it is.
_ASKING_NOTHING = {
    _KEY_OF[action]: action
    for action in ACTIONS
    if action not in ("fix", "reword", "cut", "move", "dismiss")
}


class CleanupScreen(FindingsList):
    BINDINGS = bind(*DECISIONS, "mark", "mark_all", "dismiss_rest", "apply", "view", "audit")
    HELP = (
        "Each row is one cause, the most harmful first, and opens into its findings. A key decides "
        "the row or the finding under the cursor, and moves on. Nothing is written until you apply "
        "the ticks and agree to their diff. One undo takes it all back, and ticks wait if you leave."
    )

    def hints(self) -> list[Hint]:
        if self.is_typing:
            return [self.hint("open", "to the list")]
        audit = self.hint("audit", "stop audit" if self.app.audit_brake else "")
        if self.rows.selected is None:
            return [audit, self.hint("back"), self.hint("undo")]
        hints = [self.hint("mark", "tick")]
        hints.append(self.hint("close_row") if self.finding else self.hint("forward", "lines"))
        if self.review:
            hints.append(self.hint("apply", f"apply {counted(len(self.review), 'change')}"))
        fitting = self._fitting(self.rows.selected)
        if "cut" in fitting:
            hints += [self.hint("delete"), self.hint("dismiss")]
        else:
            shown = [
                action for action in ("remove", "dismiss", "keep", "merge") if action in fitting
            ]
            hints += [self.hint(_KEY_OF[action], action_label(action)) for action in shown]
        if "confirm" in fitting:
            hints.append(self.hint("confirm"))
        hints += [
            self.hint("open", "more"),
            audit,
            self.hint("editor"),
            self.hint("mark_all", "tick all"),
        ]
        hints.append(self.hint("one_by_one", "together" if self.is_one_by_one else ""))
        if self.reason_bar.display:
            hints.append(self.hint("next_reason"))
        return [*hints, self.hint("query", "filter"), self.hint("undo")]

    # What the keys act on

    async def _targets(self) -> list[Finding]:
        """The finding under the cursor, or all of the row's."""
        row = await self.current_row()
        return [self.finding] if self.finding else row.findings

    async def _one_target(self, title: str) -> Finding | None:
        """The finding under the cursor.

        If the cursor is on a row of several, the user picks one.
        """
        findings = await self._targets()
        if len(findings) == 1:
            return findings[0]
        choices = [dialogs.Choice(one, _place_of(one), one.evidence) for one in findings]
        return await self.app.ask(dialogs.Picker(title, choices))

    def _fitting(self, row: ReviewRow) -> list[Action]:
        return self.finding.actions if self.finding else row.actions

    async def selected(self) -> Hit | None:
        finding = await self._one_target("Which one?")
        return hit_at(finding) if finding else None

    # Ticking

    @blocking_action
    async def action_mark(self) -> None:
        """Tick what is proposed. With nothing left to tick, take the ticks back."""
        findings = await self._targets()
        ticked = self.review.only(findings)
        open_ones = [one for one in findings if one.proposed and one not in ticked.chosen]
        if ticked and all(one.historical for one in open_ones):
            self.review.untick(findings)
            await self._decided(findings)
        elif open_ones:
            proposed = Review()
            proposed.tick(open_ones)
            await self._choose(proposed.chosen)
        else:
            await self.open(await self.current_row())

    @blocking_action
    async def action_mark_all(self) -> None:
        """Tick what needs no judgement, or untick it again. What was decided by hand stays."""
        await self.settle()
        listed = self.listed()
        sure = Review()
        sure.tick_sure(listed)
        if not sure:
            raise NotFound(f"Each of these needs a look. {self.key('mark').title()} ticks one.")
        before = len(self.review)
        self.review.tick_sure(listed)
        if len(self.review) == before:
            self.review.untick(
                one for one, offer in sure.chosen.items() if self.review.chosen.get(one) == offer
            )
        elif left := [one for one in listed if one.proposed and one not in self.review.chosen]:
            self.app.toast(
                f"Not ticked: {counted(len(left), 'change')} to look at first. They are suggestions, "
                "or in instruction files or records of past work."
            )
        await self._ticks_changed()

    @blocking_action
    async def action_dismiss_rest(self) -> None:
        await self.current_row()
        if rest := [one for one in self.listed() if one not in self.review.chosen]:
            decided = self.review.decided_ids()
            with suppress(InvalidInput):  # all of them are in memories that are decided
                self.review.decide([one for one in rest if one.memory.id not in decided], "keep")
        await self._ticks_changed()

    async def open(self, item: ReviewRow) -> None:
        """Offer all that can be done here."""
        findings = await self._targets()
        meanings = {}
        proposed = Review()
        proposed.tick([one for one in findings if one not in self.review.chosen])
        if proposed:
            meanings["mark"] = (
                f"{'tick':<10} do what is proposed: {tally(proposed, self.palette).plain}"
            )
        if _replaceable(findings):
            meanings["fix"] = f"{'fix':<10} say what has taken its place"
        for action in self._fitting(item):
            if action == "cut":  # the cut that is proposed may be of a few words
                meanings["delete"] = f"{'delete':<10} delete the whole statement"
                meanings["delete_section"] = f"{'delete':<10} delete the section that it is in"
            else:
                meanings.setdefault(
                    _KEY_OF[action], f"{action_label(action):<10} {ACTIONS[action].meaning}"
                )
        if item.stays:
            meanings["prefer"] = f"{'choose':<10} have another copy stay"
        meanings["editor"] = f"{'edit':<10} open it in your editor"
        title = _place_of(self.finding) if self.finding else item.title
        if name := await self.app.ask(DecisionMenu(title, meanings)):
            self.action_perform(name)

    # Deciding

    def action_perform(self, name: str, *arguments: str) -> None:
        if name in _ASKING_NOTHING:
            self._decide(_ASKING_NOTHING[name])
        else:
            super().action_perform(name, *arguments)

    @blocking_action
    async def _decide(self, action: Action) -> None:
        findings = await self._targets()
        fitting = self._fitting(await self.current_row())
        if action not in fitting and action != "keep":
            raise InvalidInput(f"The choices here are {', '.join(map(action_label, fitting))}.")
        decided = Review()
        decided.decide(findings, action)
        if action in ("merge", "trim"):  # a refusal is better heard now than at the end
            with self.app.working(f"trying the {action}"):
                if not await self._diff(decided):
                    raise InvalidInput(f"There is nothing to {action}.")
        await self._choose(decided.chosen)

    @blocking_action
    async def action_fix(self) -> None:
        """Tick a fix. Unless it is sure, the user confirms or types the new path or name."""
        findings = await self._targets()
        gone = _replaceable(findings)
        if not gone:
            self._decide("fix")
            return
        offers: dict[Finding, Offer] = {}

        async def take(typed: str) -> None:
            offers.update(
                await self.app.read(lambda library: library.cleanup.fixes_for(findings, typed))
            )

        row = replace(await self.current_row(), findings=findings)
        guess = await self.app.report_thread(
            lambda library: library.cleanup.likely_replacement(row)
        )
        await self.app.ask(dialogs.Prompt("What has taken its place?", gone, value=guess, act=take))
        if offers:
            await self._choose(offers)

    @blocking_action
    async def action_delete(self) -> None:
        """Delete what the finding is about: a statement, or a whole memory."""
        findings = await self._targets()
        if all(finding.reason != "drifted" for finding in findings):
            self._decide("remove")
        else:
            await self._cut(findings, _own_lines)

    @blocking_action
    async def action_delete_section(self) -> None:
        await self._cut(await self._targets(), _section_lines)

    @blocking_action
    async def action_move(self) -> None:
        finding = await self._one_target("Move which one?")
        if finding is None:
            return
        statement = await self._statement_of(finding)
        if section := _section_of(statement):
            choices = [
                dialogs.Choice(_own_lines(statement), "the statement"),
                dialogs.Choice(_section_lines(statement), f"the section “{section.name}”"),
            ]
            span = await self.app.ask(dialogs.Picker("Move", choices))
        else:
            span = _own_lines(statement)
        if span and (path := await ask_destination(self.app, finding.memory, "it")):
            offers = {finding: Offer("move", path, lines=span)}
            await self._diff(Review(offers))
            await self._choose(offers)

    @blocking_action
    async def action_edit(self) -> None:
        finding = await self._one_target("Reword which one?")
        if finding is None:
            return
        statement = await self._statement_of(finding)

        def rewording(text: str) -> dict[Finding, Offer]:
            return {finding: Offer("reword", text, lines=_own_lines(statement))}

        async def try_out(text: str) -> None:
            await self._diff(Review(rewording(text)))

        earlier = self.review.chosen.get(finding) or finding.proposed
        start = earlier.text if earlier and earlier.action == "reword" else statement.text
        dialog = Reword(
            start, try_out, select=finding.cited, from_row=finding.line - 1 - statement.start
        )
        if text := await self.app.ask(dialog):
            await self._choose(rewording(text))

    @blocking_action
    async def action_prefer(self) -> None:
        row = await self.current_row()
        if not row.stays:
            raise InvalidInput("Only a row of copies has one that stays.")
        choices = [
            dialogs.Choice(one, one.title, short_path(one.path))
            for one in (row.stays, *row.memories)
        ]
        if memory := await self.app.ask(dialogs.Picker("Which one stays?", choices)):
            self.review.untick(row.findings)
            await self.app.read(lambda library: library.cleanup.prefer(row, memory))
            await self.propose_again()
            places = (
                n
                for n, other in enumerate(self.rows.items)
                if other.stays and other.stays.id == memory.id
            )
            self.rows.move_to(next(places, self.rows.index))
            await self._ticks_changed()

    @blocking_action
    async def action_view(self) -> None:
        if hit := await self.selected():
            await self.app.open_reader(hit)

    def action_audit(self) -> None:
        AuditingActions(self).action_audit()

    def action_editor(self) -> None:
        EditingActions(self).action_editor()

    async def _cut(
        self, findings: list[Finding], lines_of: Callable[[Statement], tuple[int, int]]
    ) -> None:
        """Tick a cut for each of the findings that is in a statement. There must be one."""
        offers = {}
        for finding in findings:
            try:
                offers[finding] = Offer("cut", lines=lines_of(await self._statement_of(finding)))
            except InvalidInput:
                if len(findings) == 1:
                    raise
        if not offers:
            raise InvalidInput("None of these findings has such a thing to delete.")
        await self._choose(offers)

    async def _statement_of(self, finding: Finding) -> Statement:
        def read(library: Library) -> Statement | None:
            return library.document(finding.memory.id).statement_at(finding.line - 1)

        statement = await self.app.read(read) if finding.spans else None
        if statement is None:
            raise InvalidInput(
                f"This finding is in no statement. {self.key('editor')} opens its file."
            )
        return statement

    async def _diff(self, review: Review) -> str:
        return await self.app.report_thread(lambda library: self.diffs.diff(library, review))

    async def _choose(self, offers: Mapping[Finding, Offer]) -> None:
        """Tick these offers, and with them the other findings whose text they take away."""
        assert self.proposal is not None
        # The list may have been read again.
        ticks = carry_over(Review(dict(offers)), self.proposal)
        offers = ticks.with_those_within(self.proposal.findings).chosen
        self.review.choose(offers)
        await self._decided(list(offers))

    async def _decided(self, findings: list[Finding]) -> None:
        """Move on, past whatever was decided with the same key."""
        settled = set(findings)
        last = self.finding
        self.step(1)
        while self.finding is not last and self.finding in settled:
            last = self.finding
            self.step(1)
        await self._ticks_changed()

    async def _ticks_changed(self) -> None:
        self.review.at, self.review.reasons = self.finding, self._view.reasons
        self.show_ticks()
        snapshot = self.review.copy() if self.review else None
        await self.app.read(lambda library: library.cleanup.suspend(snapshot))

    # Applying

    @blocking_action
    async def action_apply(self) -> None:
        if not self.review:
            tick, tick_all = self.key("mark").title(), self.key("mark_all")
            raise NotFound(
                f"Nothing is ticked. {tick} ticks a row, and {tick_all} all that is sure."
            )
        review = self.review.copy()
        with self.app.working("preparing"):
            preview = await self.app.report_thread(
                lambda library: change_preview(library, review, self.palette)
            )
        title = f"Apply {counted(len(review), 'change')}?"
        if not await self.app.ask(dialogs.ConfirmChange(title, "apply", {"diff": preview})):
            return
        result = await self.app.change(
            lambda library: library.cleanup.apply(review), "cleaning up", stoppable=True
        )
        self.review, self.position = Review(), None
        await self._ticks_changed()
        self.app.toast_operation(result.operation)
        if result.spared:
            self.app.toast(
                f"{counted(len(result.spared), 'memory')} stayed, as the last copy of a text.",
                "warning",
            )


def _place_of(finding: Finding) -> str:
    if finding.line:
        return f"{short_path(finding.memory.path)}:{finding.line}"
    return finding.memory.title


def _replaceable(findings: list[Finding]) -> str:
    """The one path or name that a typed fix would replace in all of these, if there is one."""
    things = {finding.replaceable for finding in findings}
    return things.pop() if len(things) == 1 else ""


def _own_lines(statement: Statement) -> tuple[int, int]:
    """A statement's first and last line, counted from 1."""
    return statement.start + 1, statement.end


def _section_of(statement: Statement) -> Statement | None:
    """The innermost heading or bold lead-in over a statement. The note's title is none."""
    sections = [above for above in (*statement.ancestors, statement) if above.level > 1]
    return sections[-1] if sections else None


def _section_lines(statement: Statement) -> tuple[int, int]:
    section = _section_of(statement)
    if section is None:
        raise InvalidInput("This statement is in no section.")
    return section.start + 1, section.end_with_children
