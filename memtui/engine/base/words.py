"""What counts as a word, for the index, queries and trigger phrases alike."""

import re
import unicodedata

_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being between both but by can
could did do does doing done during each for from had has have having he her here hers him his how i if in
into is it its itself just me might more most must my no nor not of off on once only or other our ours out
over own s same shall she should so some such t than that the their theirs them then there these they this
those through to too under until up us very was we were what when where whether which while who whom whose
why will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Thai, Lao, Khmer, kana, Chinese characters and Hangul: words are not separated by spaces.
UNSPACED = "\u0e00-\u0eff\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
# Ligatures, full-width letters and digits, and half-width kana: other shapes of ordinary letters.
_RESHAPED = "[\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f]+"
_SOFT_HYPHEN = "\xad"
_GAP = "\u200b"  # a separator to SQLite's tokenizer, and easy to take out again
_WORD = re.compile(r"[^\W_]+")
_NOT_ASCII = re.compile(r"[^\0-\x7f]")


def fold(text: str) -> str:
    """The form in which two spellings of a name compare equal: no case, no accents, single spaces."""
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", decomposed))
    return " ".join(text.casefold().split())


def words_of(text: str) -> list[str]:
    return _WORD.findall(text.lower() if text.isascii() else fold(segmented(text)))


def phrase_key(phrase: str) -> str:
    """Phrases are compared word by word, without case, accents or punctuation."""
    return " ".join(words_of(phrase))


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in STOP_WORDS]


def searchable_words(text: str) -> list[str]:
    return words_of(text)


def segmented(text: str) -> str:
    """Give letters their ordinary shape, and make each character of an unspaced script a token.

    A phrase query then finds any word.
    """
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text.replace(_SOFT_HYPHEN, ""))
    if not any(char >= "\u0e00" and char.isalnum() for char in _NOT_ASCII.findall(text)):
        return text  # compiling the patterns below costs more than most searches
    text = re.sub(_RESHAPED, lambda run: unicodedata.normalize("NFKC", run[0]), text)
    return re.sub(f"[{UNSPACED}]", _GAP + r"\g<0>" + _GAP, text)


def unsegmented(text: str) -> str:
    return text.replace(_GAP, "")


def estimate_tokens(text: str) -> int:
    """About four bytes a token, which also holds roughly for scripts that need several bytes a letter."""
    return (len(text.encode(errors="replace")) + 3) // 4
