"""Which memories match a prompt's words so well that the hook should give them unasked."""

import math
from functools import cache

from memtui.engine.search.prompt_words import is_everyday
from memtui.engine.search.terms import is_name, quoted
from memtui.engine.storage.catalog import Catalog
from memtui.engine.storage.chunk_ids import MEMORY_SHIFT, TEMPLATE_BIT, summary_id

# A store is taken to be at least this large, since in a handful of memories every word looks
# common.
_MIN_STORE = 50
# Words that meet in one passage count if chance would bring them together in fewer memories than
# this.
_BY_CHANCE = 1.0
# The same for all the words of a prompt, and for a part of a long one.
_FEW = 3.0
_BEYOND_DOUBT = 1e-2
_MANY_WORDS = 4
# In more memories than this, any two words that often go together meet somewhere, as "pros" and
# "cons" do.
_LARGE_STORE = 100
# A name from the code speaks for itself if no more than this share of the memories hold it, or this
# many.
_RARE_SHARE = 0.03
_RARE_COUNT = 5
_NONE = frozenset[str]()


def strong_matches(catalog: Catalog, words: list[str], allowed: set[int]) -> set[int]:
    """The memories where one chunk and the summary hold enough of the words, and not by chance."""
    if not catalog.store.has_fts or all(map(is_everyday, words)):
        return set()
    passages: dict[int, frozenset[str]] = {}
    holders = {}
    summary_shares = {}
    for word in words:
        chunks = catalog.integers("rowid", "stems WHERE stems MATCH ?", (quoted(word),))
        chunks = [chunk for chunk in chunks if chunk >> MEMORY_SHIFT in allowed]
        summaries = set(map(summary_id, {chunk >> MEMORY_SHIFT for chunk in chunks}))
        holders[word] = len(summaries)
        summary_shares[word] = len(summaries.intersection(chunks)) / max(1, holders[word])
        own = {chunk for chunk in chunks if not chunk & TEMPLATE_BIT}
        with_others = {chunk: passages[chunk] | {word} for chunk in own & passages.keys()}
        passages |= dict.fromkeys(own, frozenset([word])) | with_others
    prompt = _PromptWeights(
        holders, summary_shares, len(allowed), catalog.store.settings.agents.surface_coverage
    )
    is_answered_by = cache(prompt.is_answered_by)  # thousands of passages hold the same few words
    strong = set()
    for memory_id, held in {(chunk >> MEMORY_SHIFT, held) for chunk, held in passages.items()}:
        in_summary = passages.get(summary_id(memory_id), _NONE)
        if is_answered_by(held | in_summary, in_summary):
            strong.add(memory_id)
    return strong


class _PromptWeights:
    def __init__(
        self,
        holders: dict[str, int],
        summary_shares: dict[str, float],
        memories: int,
        coverage: float,
    ) -> None:
        """By word: how many memories hold it, and the share of those with it in their summary."""
        self.summary_shares = summary_shares
        self.size = max(memories, _MIN_STORE)
        self.weights = {
            word: math.log(self.size / max(1, count)) for word, count in holders.items()
        }
        self.enough = coverage * sum(self.weights.values())
        self.distinctive = {word for word in holders if not is_everyday(word)}
        rare = max(_RARE_COUNT, self.size * _RARE_SHARE)
        self.rare_names = {
            word for word, count in holders.items() if count <= rare and is_name(word)
        }

    def is_answered_by(self, held: frozenset[str], in_summary: frozenset[str]) -> bool:
        """Whether a chunk answers the prompt, given the words `held` by it or by the summary."""
        weight = sum(self.weights[word] for word in held)
        by_chance = self.size * math.exp(-weight)
        is_whole = len(held) == len(self.weights)
        distinctive = len(held & self.distinctive)
        subject = len(in_summary & self.distinctive)
        if held & self.rare_names and (subject or weight >= self.enough / 2):
            return True
        has_name = any(map(is_name, held))
        is_large = self.size > _LARGE_STORE
        is_lone = distinctive < 2 and len(held) > 1 and not has_name
        if is_large and is_lone and held != in_summary:
            return False  # everyday words stand beside any word somewhere
        if is_whole and subject:  # a lookup of what the memory is about
            if len(held) > 1:
                by_chance *= math.prod(self.summary_shares[word] for word in in_summary)
            return by_chance < _FEW
        if len(held) < 2 or (distinctive < 2 and not subject):
            return False
        if is_whole and len(held) > 2:
            return by_chance < _FEW
        # Two words of a longer prompt count only if the memory is about both.
        is_pair = distinctive < 3 and subject < 2 and not has_name
        if is_large and is_pair and not is_whole:
            return False
        if weight >= self.enough or (subject > 1 and weight >= self.enough / 2):
            return by_chance < _BY_CHANCE
        # A long request is never mostly covered by one passage, so there chance must be out of the
        # question.
        return distinctive + subject >= _MANY_WORDS and by_chance < _BEYOND_DOUBT
