"""Choose the memories that an agent is given for a prompt."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import cached_property, partial
from itertools import islice
from typing import NamedTuple

from memtui.engine.base.errors import InvalidInput
from memtui.engine.base.memory import LOADED_BY_AGENTS, Memory
from memtui.engine.base.words import estimate_tokens, phrase_key
from memtui.engine.recalling.briefing import Briefing, Reason, Recalled
from memtui.engine.recalling.gate import Gate
from memtui.engine.recalling.subjects import Closeness
from memtui.engine.recalling.timescales import age_in_words, balanced, timescale_of
from memtui.engine.recalling.view import View
from memtui.engine.search.prompt_words import is_everyday, prompt_words
from memtui.engine.search.query import Filter
from memtui.engine.search.strong_matches import strong_matches

_GIST_CHARACTERS = 400
_TOOL_GIST_CHARACTERS = 280
_MIN_RULE_CHARACTERS = 160
_MOST_FOR_AN_ERROR = 2
# Some hits turn out weak, expired or already given, so more are looked at than are wanted.
_SPARE = 3
# A match that scores under this share of the best is not volunteered.
_NEAR_BEST = 0.6
_SENTENCE_CHARACTERS = 300
_MOST_BY_MEANING = 3
# A prompt needs this many words that are not everyday ones to be matched by meaning.
_FEWEST_WORDS = 2
# One word can carry a short prompt near some passage, as "font" does in "use a serif font". So the
# least cosine goes up by this much for each word that a prompt has less than enough.
_ENOUGH_WORDS = 5
_MARGIN_PER_WORD = 0.08
_NOT_DEPRECATED = Filter("tier", ("deprecated",), negated=True)
# An instruction file is given only for a path, and only if the client does not load it.
_NOT_INSTRUCTIONS = Filter("source", LOADED_BY_AGENTS, negated=True)
_RECALLABLE = (_NOT_DEPRECATED, _NOT_INSTRUCTIONS)


class _Pick(NamedTuple):
    memory: Memory
    reason: Reason
    #: Where it matched, counted from 0.
    line: int | None = None
    phrases: tuple[str, ...] = ()
    #: Those that matched, at `line` or a little after it.
    words: tuple[str, ...] = ()


class Recall:
    """Chooses the memories that an agent is given.

    Nothing here counts as a load or changes anything, so the app can show the same result as a
    preview.
    """

    def __init__(self, gate: Gate) -> None:
        self.gate = gate
        self.library = gate.library
        self.settings = gate.library.settings.agents
        self.now = datetime.fromtimestamp(gate.library.store.clock())

    def for_prompt(
        self,
        prompt: str,
        *,
        user: str = "",
        limit: int | None = None,
        balance: bool = False,
        wait_for_model: bool = True,
    ) -> Briefing:
        """What an agent gets when it asks: constitutional, then the user's, then relevant memories.

        `balance` shares the relevant ones out among the four timescales.
        """
        limit = self.settings.recall_limit if limit is None else limit
        if limit < 1:
            raise InvalidInput("The limit must be 1 or more.")
        briefing = self.constitutional()
        # Many rules must not crowd out the answer.
        room = limit - min(len(briefing.memories), limit // 2)
        own = self._by_importance(Filter("user", (f"={user}",))) if user.strip() else []
        picks = (_Pick(memory, "user") for memory in own)
        personal = list(islice(self._recalled(picks, briefing.ids), min(room, limit // 2)))
        briefing.memories += personal
        room -= len(personal)
        choices = [
            *self._relevant(prompt, limit * _SPARE, wait_for_model),
            *self._triggered(prompt, limit),
        ]
        relevant = self._recalled(choices, briefing.ids)
        if balance:
            briefing.memories += balanced(list(relevant), lambda recalled: recalled.timescale, room)
        else:
            briefing.memories += islice(relevant, room)
        return briefing

    def on_prompt(
        self, prompt: str, *, already_given: Collection[int] = (), meaning: bool = False
    ) -> Briefing:
        """What the prompt hook adds: a few memories, by triggers and strong keyword matches.

        With `meaning`, paraphrases count too if the model is in memory. It is never waited for.
        """
        limit = self.library.settings.triggers.limit
        if not self.settings.surface:
            return Briefing()

        def choices() -> Iterator[_Pick]:
            yield from self._triggered(prompt, limit * _SPARE + len(already_given))
            yield from self._strong(prompt, limit * _SPARE)
            if meaning:
                yield from self._paraphrased(prompt)

        return self._unasked(choices(), already_given, limit, _GIST_CHARACTERS)

    def on_tool(
        self, subjects: dict[str, Closeness], *, already_given: Collection[int] = ()
    ) -> Briefing:
        """What the hook adds for a tool: the few memories that cite its file, folder or command."""
        citers = self.library.catalog.citers(subjects) if self.settings.surface else {}
        if not citers:
            return Briefing()
        from memtui.engine.recalling.tool_matches import citing

        matches = citing(self.gate, subjects, citers, self.gate.ids(*_RECALLABLE), already_given)
        choices = (_Pick(view.memory, "cites", line, words=words) for view, line, words in matches)
        return self._unasked(
            choices, already_given, self.library.settings.triggers.limit, _TOOL_GIST_CHARACTERS
        )

    def on_error(self, lines: list[str], *, already_given: Collection[int] = ()) -> Briefing:
        """What the hook adds for a failed command: the memories that quote one of its lines."""
        if not (lines and self.settings.surface):
            return Briefing()
        from memtui.engine.recalling.tool_matches import quoting

        matches = quoting(self.gate, lines, *_RECALLABLE)
        choices = (_Pick(view.memory, "error", line, words=words) for view, line, words in matches)
        return self._unasked(choices, already_given, _MOST_FOR_AN_ERROR, _GIST_CHARACTERS)

    def constitutional(self) -> Briefing:
        """What an agent is given as its session starts.

        Short rules stay whole, and long ones share what is left.
        """
        rules = self._by_importance(Filter("tier", ("constitutional",)))
        views = self.gate.views(
            rule for rule in rules if not rule.has_expired(self.library.store.clock())
        )
        if not views:
            return Briefing()
        from memtui.engine.recalling.gists import gist, shortened

        room = self.settings.constitutional_tokens * 4
        whole = [self.entry(view, "constitutional", gist(view, room)) for view in views]
        share = _fair_share([len(recalled.line.encode()) for recalled in whole], room)
        briefing = Briefing()
        spent = 0
        for recalled in whole:
            label = len(recalled.line) - len(recalled.text)
            recalled.text = shortened(recalled.text, max(share - label - 4, _MIN_RULE_CHARACTERS))
            if spent + estimate_tokens(recalled.line) <= self.settings.constitutional_tokens:
                briefing.memories.append(recalled)
                spent += estimate_tokens(recalled.line)
            else:
                briefing.left_out.append(recalled.memory.id)
        return briefing

    def entry(self, view: View, reason: Reason, text: str) -> Recalled:
        """A memory with this screened text, its age and any warning."""
        memory = view.memory
        age = "undated" if memory.undated else age_in_words(memory.last_change, self.now)
        timescale = timescale_of(
            datetime.min if memory.undated else memory.last_change, self.now, self.settings
        )
        return Recalled(memory, reason, text, age, timescale, warning=self._warning(view, text))

    def _by_importance(self, wanted: Filter) -> list[Memory]:
        memories = self.gate.memories(wanted, *_RECALLABLE)
        return sorted(
            memories,
            key=lambda memory: (memory.importance, memory.date_order, memory.id),
            reverse=True,
        )

    def _triggered(self, prompt: str, limit: int) -> Iterator[_Pick]:
        for match in self.library.match_triggers(prompt, limit, (*self.gate.filters, *_RECALLABLE)):
            # One word that nobody chose as a trigger is no more than a keyword, and is judged as
            # one.
            if "authored" in match.phrases.values() or len(" ".join(match.phrases).split()) > 1:
                written = tuple(
                    phrase for phrase, origin in match.phrases.items() if origin != "learned"
                )
                yield _Pick(match.memory, "trigger", phrases=written)

    def _strong(self, prompt: str, limit: int) -> Iterator[_Pick]:
        words = prompt_words(prompt)
        strong = strong_matches(self.library.catalog, words, self.gate.ids(_NOT_INSTRUCTIONS))
        if not strong:
            return
        search = partial(
            self.gate.search, " ".join(words), *_RECALLABLE, mode="keyword", repair=False
        )
        hits = search(limit=limit, snippets=False).hits
        # Once the prompt is known to be about these memories, the best match is given too.
        if any(hit.memory.id in strong for hit in hits[:_SPARE]):
            strong.add(hits[0].memory.id)
        chosen = strong & {hit.memory.id for hit in hits if hit.score >= hits[0].score * _NEAR_BEST}
        # The ranking is kept, so this only makes the snippets, and few of them.
        for hit in search(limit=limit, among=chosen).hits:
            yield _Pick(hit.memory, "relevant", hit.snippet.line, words=hit.snippet.words)

    def _paraphrased(self, prompt: str) -> Iterator[_Pick]:
        """The best few by words and meaning together, if one of them is near enough in meaning."""
        words = prompt_words(prompt)
        subject = [word for word in words if not is_everyday(word)]
        if len(subject) < _FEWEST_WORDS or not self.library.embeddings.embedder.is_loaded:
            return
        lacking = max(0, _ENOUGH_WORDS - len(words))
        floor = self.settings.surface_similarity + lacking * _MARGIN_PER_WORD
        options = {"repair": False, "limit": _MOST_BY_MEANING, "wait_for_model": False}
        hits = self.gate.search(_as_query(prompt), *_RECALLABLE, **options).hits
        nearest = max((hit.similarity or 0 for hit in hits), default=0)
        if nearest < floor:
            return
        for hit in hits:
            if hit.similarity and hit.similarity >= nearest * _NEAR_BEST:
                yield _Pick(hit.memory, "meaning", hit.snippet.line, words=hit.snippet.words)

    def _relevant(self, prompt: str, limit: int, wait_for_model: bool) -> Iterator[_Pick]:
        words = prompt_words(prompt)
        if not words:
            return
        strong = strong_matches(self.library.catalog, words, self.gate.ids(_NOT_INSTRUCTIONS))
        for hit in self.gate.search(
            _as_query(prompt), *_RECALLABLE, limit=limit, wait_for_model=wait_for_model
        ).hits:
            by_meaning = hit.similarity is not None and hit.similarity >= self.settings.recall_floor
            if (
                by_meaning
                or hit.memory.id in strong
                or hit.coverage >= self.library.settings.search.weak_coverage
            ):
                yield _Pick(hit.memory, "relevant", hit.snippet.line, words=hit.snippet.words)

    def _unasked(
        self, choices: Iterable[_Pick], given: Collection[int], limit: int, length: int
    ) -> Briefing:
        important = (choice for choice in choices if self._is_important(choice.memory))
        briefing = Briefing(list(islice(self._recalled(important, given, length), limit)))
        return briefing.within(self.settings.hook_characters)

    def _recalled(
        self, choices: Iterable[_Pick], given: Collection[int], length: int = _GIST_CHARACTERS
    ) -> Iterator[Recalled]:
        seen = set(given)
        texts = set()
        for memory, reason, line, phrases, words in choices:
            if memory.id in seen or memory.has_expired(self.library.store.clock()):
                continue
            view = self.gate.view(memory)
            if view is None:
                continue
            # It imports the scanner, which a hook that has nothing to say can do without.
            from memtui.engine.recalling.gists import best_line, gist, line_with

            seen.add(memory.id)
            line = line_with(view, phrases) if line is None else best_line(view, line, words)
            text = gist(view, length, line, words or phrases)
            if text not in texts:  # a copy adds nothing
                texts.add(text)
                yield replace(self.entry(view, reason, text), phrases=phrases, words=words)

    def _is_important(self, memory: Memory) -> bool:
        """Whether it matters enough to be given unasked.

        Fading is left out, or a memory that is never given would only fade further.
        """
        fields = self.library.catalog.rank_fields().get(memory.id)
        return (
            max(memory.importance, fields.importance if fields else 0)
            >= self.settings.surface_importance
        )

    def _warning(self, view: View, shown: str) -> str:
        return self.gate.warning(view, shown) if view.id in self._outdated else ""

    @cached_property
    def _outdated(self) -> set[int]:
        """The ids that may need a warning. For the others, a hook need not import the checks."""
        return self.library.matching([Filter("is", ("drifted", "superseded"))])


def _as_query(prompt: str) -> str:
    """A prompt as a query: whole if it can be, as the model does better with a sentence."""
    if len(prompt) < _SENTENCE_CHARACTERS and prompt.isascii():
        return phrase_key(prompt)
    return " ".join(prompt_words(prompt))


def _fair_share(lengths: list[int], room: int) -> int:
    """The greatest length to which all can be cut so that together they fit."""
    for position, length in enumerate(sorted(lengths)):
        share = room // (len(lengths) - position)
        if length > share:
            return share - 4
        room -= length
    return max(lengths, default=0) + 4
