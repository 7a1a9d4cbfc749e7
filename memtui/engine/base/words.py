"""What counts as a word, for the index, queries and trigger phrases alike."""

import re
import unicodedata
from collections.abc import Callable

_STOP_WORDS = """
a about after again all also am an and any are as at be because been before being between both but by can
could did do does doing done during each for from had has have having he her here hers him his how i if in
into is it its itself just me might more most must my no nor not of off on once only or other our ours out
over own s same shall she should so some such t than that the their theirs them then there these they this
those through to too under until up us very was we were what when where whether which while who whom whose
why will with would you your yours
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# Thai, Lao, Myanmar, Khmer, kana, Chinese characters and Hangul: words are not separated by spaces.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0002ffff"
#: Marks that only choose an emoji's look. Every other mark belongs to its word.
EMOJI_MARKS = "\ufe0e\ufe0f\u20e3"
# Ligatures, full-width letters and digits, and half-width kana: other shapes of ordinary letters.
_RESHAPED = "[\ufb00-\ufb06\uff10-\uff19\uff21-\uff3a\uff41-\uff5a\uff66-\uff9f]+"
_SOFT_HYPHEN = "\xad"
_GAP = "\u200b"  # a separator to SQLite's tokenizer, and easy to take out again
# Private-use characters, which the tokenizer takes for letters, stand for the signs of C++ and C#.
_PLUS, _SHARP = "\U0010fffc", "\U0010fffd"
_PLUS_SIGNS = re.compile(r"\+\+(?<=\b[CcGg]\+\+)(?!\+)")
_SHARP_SIGN = re.compile(r"#(?<=\b[A-GJQa-gjq]#)(?![^\W\d])")
_WORD = re.compile(r"[^\W_]+")
_NOT_ASCII = re.compile(r"[^\0-\x7f]")
# Accents, and the vowel signs of Hebrew and Arabic, which writers may leave out. Elsewhere a mark
# makes the word.
_OPTIONAL_MARKS = (
    range(0x300, 0x370),
    range(0x591, 0x5C8),
    range(0x64B, 0x660),
    range(0x670, 0x671),
)
_PLAIN_LETTERS = {
    "ı": "i",
    "ð": "d",
    "þ": "th",
    "æ": "ae",
    "œ": "oe",
    "й": "й",
    "ی": "ي",
    "ک": "ك",
    "\u0640": "",
}


class _Translation(dict[int, str]):
    """A table for `str.translate` that works each character out when it first meets it."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self.translate = translate

    def __missing__(self, code: int) -> str:
        self[code] = self.translate(chr(code))
        return self[code]


def fold(text: str) -> str:
    """The form in which two spellings of a name compare equal: no case, no accents,
    single spaces.
    """
    if not text.isascii():
        decomposed = unicodedata.normalize("NFKD", text)
        text = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", decomposed))
    return " ".join(text.casefold().split())


def plain_letters(text: str) -> str:
    """A text in lower case, without the accents, strokes and vowel signs that typists omit."""
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).translate(_PLAIN)


def words_of(text: str) -> list[str]:
    """A text's words, in plain letters. `C++` and `C#` keep their signs."""
    text = indexed_form(text)
    if text.isascii():
        return _WORD.findall(text.lower())
    return [unsegmented(word) for word in plain_letters(text).translate(_WORD_CHARACTERS).split()]


def word_runs(words: tuple[str, ...], length: int) -> set[tuple[str, ...]]:
    """Every run of this many words in a row."""
    if not length:
        return set()
    return {words[start : start + length] for start in range(len(words) - length + 1)}


def phrase_key(phrase: str) -> str:
    """Phrases are compared word by word, without case, accents or punctuation."""
    return " ".join(words_of(phrase))


def content_words(text: str) -> list[str]:
    return [word for word in words_of(text) if word not in STOP_WORDS]


def beyond_ascii(text: str) -> set[str]:
    """The characters of a text that are not ASCII."""
    return set(_NOT_ASCII.findall(text))


def segmented(text: str) -> str:
    """Give letters their ordinary shape, and make a token of each letter of an unspaced script,
    with its marks.

    A phrase query then finds any word.
    """
    if text.isascii():
        return text
    text = unicodedata.normalize("NFC", text.replace(_SOFT_HYPHEN, ""))
    others = beyond_ascii(text)
    if not any(char >= "\u0e00" and char.isalnum() for char in others):
        return text  # compiling the patterns below costs more than most searches
    text = re.sub(_RESHAPED, lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = re.sub(f"[{UNSPACED}]", _GAP + r"\g<0>" + _GAP, text)
    for mark in filter(_is_mark, others):
        text = text.replace(_GAP + _GAP + mark, mark)
    return text


def indexed_form(text: str) -> str:
    """The text as SQLite's tokenizer must see it. `unsegmented` gives it back."""
    if "++" in text:
        text = _PLUS_SIGNS.sub(_PLUS * 2 + _GAP, text)
    if "#" in text:
        text = _SHARP_SIGN.sub(_SHARP + _GAP, text)
    return segmented(text)


def unsegmented(text: str) -> str:
    return (
        text if text.isascii() else text.replace(_GAP, "").replace(_PLUS, "+").replace(_SHARP, "#")
    )


def estimate_tokens(text: str) -> int:
    """About four bytes a token, which also holds roughly for scripts that need several bytes a
    letter.
    """
    return (len(text.encode(errors="replace")) + 3) // 4


def _is_mark(char: str) -> bool:
    return unicodedata.category(char)[0] == "M" and char not in EMOJI_MARKS


def _plain_letter(char: str) -> str:
    if char.lower() in _PLAIN_LETTERS:
        return _PLAIN_LETTERS[char.lower()]
    if stroked := re.fullmatch(r"LATIN \w+ LETTER (\w) WITH .*", unicodedata.name(char, "")):
        return stroked[1].lower()
    # Thai's AM would come apart.
    if not (char.isalnum() or _is_mark(char)) or "\u0e00" <= char <= "\u0eff":
        return char
    parts = unicodedata.normalize("NFKD", char).casefold()
    kept = (part for part in parts if not any(ord(part) in marks for marks in _OPTIONAL_MARKS))
    return unicodedata.normalize("NFC", "".join(kept))


def _word_character_or_space(char: str) -> str:
    is_in_word = char.isalnum() or _is_mark(char) or char in (_PLUS, _SHARP)
    return char if is_in_word else " "


_PLAIN = _Translation(_plain_letter)
_WORD_CHARACTERS = _Translation(_word_character_or_space)
