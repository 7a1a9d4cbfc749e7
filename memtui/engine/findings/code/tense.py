"""Whether a statement speaks of this project's code as it is today, so that a fix may rewrite it.

This goes by English phrases, a few telling words of other languages, and the look of pasted
output. A wrong "no" costs one key, since the fix is still suggested.
"""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate

from memtui.engine.markdown.citations import Citation
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.statements import Statement, split_sentences

#: Words further than this many characters from a citation say nothing about it.
_REACH = 500

_NOT_CODE = re.compile(
    r"[\s>]*(?:`{3,}|~{3,}) *(?:mermaid|plantuml|puml|dot|graphviz|d2|diff|patch|log|output"
    r"|stdout|stderr|traceback|pytb|stacktrace)\b"
)
_OUTPUT = re.compile(
    r"""
    Traceback\ \( | File\ "[^"]+",\ line\ \d | ^\s*at\ .*:\d+ | ^\s*from\ \S+:\d+:in | ^goroutine\ \d | panicked\ at
    | ^\s*-->\ \S+:\d | ^\S+:\d+(?::\d+)?:\s | ^\S+\(\d+,\d+\): | ^\W*(?:FAILED|FAIL|PASS|ERROR|WARN(?:ING)?|INFO)\b
    | ^\s*[\w.]*(?:Error|Exception|error|fatal|panic)(?:\[\w+\])?:\ | ^\[?\d{4}-\d\d-\d\d[T\ ]\d\d:
    | ^(?:diff\ --git|\+\+\+|@@)\ | ^\s*(?:graph|flowchart)\ (?:TD|TB|LR|RL|BT)\b
    """,
    re.VERBOSE | re.MULTILINE,
)
_PLACEHOLDER = re.compile(r"<[\w-]+>|\[\w+-\w+\]")
_ELSEWHERE = re.compile(
    r"""
    \b(?:upstream|original|other|another|their|sibling|separate|external|old|previous|template|vendor's)
        \ (?:\w+\ )?(?:repo|repository|project|codebase|fork|branch|tree|version|release)\b
    | \bupstream(?:'s|,|:|\ (?:has|keeps|calls|uses|layout|at|in)\b|\W*$)
    | \b(?:in|from|see)\ (?:the\ )?upstream\b(?!\ [a-z]) | \b(?:in|on|from)\ (?:the|their|our|my|a)\ fork\b
    | \b(?:in|on|from)\ (?:the\ )?(?!this\b|our\b|the\b|current\b|main\b|same\b|each\b|every\b|a\b|your\b)
        \S+\ (?:repo|repository|branch|tag)\b(?!\ root|'s\ root)
    | \b(?:fork|mirror)\ of\b | \b(?:in|from)\ (?:https://)?git(?:hub|lab)\.com/
    | (?:^|\.\ )in\ [\w-]+/[\w-]+,
    | \b(?:in|from)\ (?!the\b|this\b|our\b)\S+'s\ (?:own\ )?(?:source|code|codebase|repo|repository)\b
    | \b(?:repo|repository|branch|tag)\ `[\w.-]+(?:/[\w.-]+)?`\W+(?:has|keeps|see|in|the)\b
    | \bupstream-(?:repo|proje[ck]t) | \b(?:repositorio|repositório|dépôt)\ (?:upstream|original|amont)\b
    | 上游(?:仓库|项目|代码) | 上流の?リポジトリ | апстрим
    """,
    re.VERBOSE | re.IGNORECASE,
)
_REVISION = re.compile(
    r"""
    \bgit\ (?:checkout|show|restore|diff|log|blame|cat-file|archive|reset|grep|ls-tree)\b[^`;&|]*?
        (?:\bv?\d+\.\d|\b(?=[a-f]*\d)[\da-f]{7,40}\b|[~^@]|\b(?:origin|upstream)/|--source|\ -s\ )
    | \bgit\ (?:checkout|show)\ (?!HEAD\b|-)[\w./-]+(?:\ --\ |:|\ [\w.]+/) | \bgit\ (?:mv|rm)\b
    | \b(?:svn|hg)\ \w+\ [^`;&|]*?(?<!\S)(?:-r|--rev) | ^\|\W*v\d+\.\d
    | \b(?:in|at|before|until|up\ to|as\ of|prior\ to)
        \ (?:(?:version|release|tag)\ `?v?\d|`?v\d+\b|commit\ `?[\da-f]{7}|`?(?=[a-f]*\d)[\da-f]{7,40}\b)
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PAST = re.compile(
    r"""
    \b(?:formerly|previously|originally|historically|no\ longer|back\ then|at\ the\ time|(?<!is\ )(?<!are\ )(?<!be\ )
        used\ to\ (?:be|live|have|hold|sit)|was\ (?:in|at|called|named)|lived\ in|old\ (?:path|name|location|layout))\b
    | \b(?:before|until|prior\ to)\ the\ (?:\S+\ )?(?:refactor\w*|rewrite|rename|move|split|restructur\w+|reorg\w*)\b
    | \b(?:this|it|that)\ was\ ` | \b(?:never|not|don't)\ (?:re-?create|re-?add|bring\ back|resurrect)\b
    | \b(?:früher|ehemals|anteriormente|antiguamente|antigamente|estaba|ficava|auparavant|anciennement|раньше|ранее)\b
    | 以前 | 曾经 | 原先
    | \b(?:legacy|the\ (?:old|former|original))\ (?:[\w-]+\ )?[`*]
    | \b(?:was|were|we|I|has\ been|have\ been|got)\ (?:\w+ly\ |then\ |later\ )?
        (?:renamed|moved|removed|deleted|replaced|split|merged|dropped|created|added|changed|fixed|migrated|extracted)\b
    | ^\W*(?:\d+\.\W*|\[x\]\W*)?(?:\d{4}-\d\d-\d\d\b|(?:renamed|moved|removed|deleted|replaced|dropped|created|added
        |changed|fixed|migrated|extracted|updated|modified|implemented|refactored|before(?=\W*:))\b)
    | ~~ | (?<![^\s(])\d{4}-\d\d-\d\d(?:\ [-—–]\ |:\ )
    """,
    re.VERBOSE | re.IGNORECASE,
)
_PAST_HEADING = re.compile(
    r"""
    ^\W*(?:change\ ?log|(?:version\ |revision\ )?history|timeline|before|release\ notes|post-?mortem|what\ happened
        |(?:files|artifacts)\ (?:changed|modified|created|touched)|changes\ made|work\ (?:done|completed))\W*$
    | ^\W*(?:formerly|previously|originally|renamed|moved|removed|deleted|added|changed|fixed|created|modified)\W*$
    | ^\W*(?:v?\d+\.\d+\.\d+|\d{4}-\d\d-\d\d)\b
    """,
    re.VERBOSE | re.IGNORECASE,
)
# The word as a label, as in "Obsolete: …" or "… (deprecated)". "The deprecated API" is none.
_RETIRED_LABEL = re.compile(
    r"""
    (?:^\W*+(?:status\W++)?|[(\[|—–]|\ -\ |[.;]\ )[\ *_]*+
        (?:super[sc]eded|deprecated|obsolete|outdated|retired)(?![_.][a-z])[\ *_]*+
        (?:$|[.:,;!()\]|—–]|-\ |\d{4}-|(?:by|on|in|since|as\ of)(?![\w-]))
    | (?-i:(?<![`\w./])(?:SUPER[SC]EDED|OBSOLETE|OUTDATED)(?![`\w]))
    """,
    re.VERBOSE | re.IGNORECASE,
)
# Brackets within a sentence speak only of the clause before them. "(deprecated: `a.py`)" and
# "Client (deprecated): `a.py`" introduce what follows.
_ASIDE = re.compile(r"(?<=[^.|] )\([^():]*\)(?![ *_]*[:|—–-])")
_CLAUSE_END = re.compile(r"[,;.]\s|\b(?:not|instead of|rather than)\b")
# What stands before a citation in "The runner was Jest" or "(was: Node 18)".
_WAS = re.compile(r"\b(?:was|were)[:*_]*\ (?:on\ )?(?:[`*_]*[\w.]*\w\ )?[`*_]*$", re.IGNORECASE)
# "If it was `a.py`" tells of no past. "If it was renamed" and "if it was on Node 18" may.
_CONDITION = re.compile(
    r"\b((?:if|whether|unless)\b[^,;.:]*?)\bwas\b(?! (?:on|\w+ed|\w+ing)\b)", re.IGNORECASE
)
_LOSS = re.compile(
    r"""
    \b(?:gone|removed?|deleted?|dropped|renamed?|moved|replace[sd]?|deprecated|retired|obsolete|dead|stale
        |legacy|old|former|was|were|had|became|now|instead|supersede[sd]?|not\ exist|any\ ?more|missing
        |migrat(?:ed|ion)|ported|absent|successor|corrected|current|no\ longer)\b
    | →(?=\s*`) | ->(?=\s*`)
    """,
    re.VERBOSE | re.IGNORECASE,
)


class _Surroundings:
    """One statement, read once for all the citations in it."""

    def __init__(self, document: Document, statement: Statement) -> None:
        self.statement = statement
        self._lines = document.lines[statement.start : statement.end]

    def sentence_at(self, line: int, column: int) -> str:
        row = line - self.statement.start
        if self.statement.kind == "code":
            return self._lines[row]
        position = self._line_starts[row] + column
        start = self._sentence_starts[bisect_right(self._sentence_starts, position) - 1]
        end = self._sentence_starts[bisect_right(self._sentence_starts, position)]
        text = self._text[max(start, position - _REACH) : min(end, position + _REACH)]
        return " ".join(text.split())

    @cached_property
    def is_foreign(self) -> bool:
        """Whether all of it is a diagram or output, or is about another repository or revision."""
        text = self.statement.text
        if self.statement.kind == "code":
            if _NOT_CODE.match(text) or _OUTPUT.search(text):
                return True
        elif _ELSEWHERE.search(self.statement.content):
            return True
        return any(_ELSEWHERE.search(above) or _REVISION.search(above) for above in self._subject)

    @cached_property
    def is_pattern(self) -> bool:
        return _PLACEHOLDER.search(self.statement.text) is not None

    @cached_property
    def is_under_history(self) -> bool:
        return any(_PAST_HEADING.search(above) for above in self._subject)

    def is_retired(self, citation: Citation) -> bool:
        """Whether a citation is labelled as no longer in force."""
        if self._is_all_retired:
            return True
        if self.statement.kind == "code":
            return False
        end = self._line_starts[citation.line - self.statement.start] + citation.end
        clause = _CLAUSE_END.split(self._text[end : end + _REACH], maxsplit=1)[0]
        return _RETIRED_LABEL.search(clause) is not None

    def text_near(self, citation: Citation) -> str:
        """The statement's text near a citation. In code, that is its line."""
        row = citation.line - self.statement.start
        if self.statement.kind == "code":
            return self._lines[row]
        position = self._line_starts[row] + citation.start
        return self._text[max(0, position - _REACH) : position + _REACH]

    @cached_property
    def _is_all_retired(self) -> bool:
        """Whether the whole statement has such a label, or what it stands under."""
        texts = self._subject
        if self.statement.kind != "code":
            texts = [_ASIDE.sub("", self.statement.content), *texts]
        return any(map(_RETIRED_LABEL.search, texts))

    @cached_property
    def _subject(self) -> list[str]:
        """The headings above it, and the last sentence of each lead-in and outer item."""
        return [split_sentences(text[-_REACH:])[-1] for text in self.statement.subject if text]

    @cached_property
    def _text(self) -> str:
        return " ".join(self._lines)

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate((len(line) + 1 for line in self._lines), initial=0))

    @cached_property
    def _sentence_starts(self) -> list[int]:
        return list(accumulate(map(len, split_sentences(self._text)), initial=0))


class Tense:
    """Answers for the citations of one note."""

    def __init__(self, document: Document) -> None:
        self.document = document
        self._surroundings: dict[Statement, _Surroundings] = {}

    def speaks_of_today(self, citation: Citation) -> bool:
        if citation.setting == "link":
            return True  # whatever its sentence says, a link is there to be followed
        context = self._around(citation.line)
        if context.is_foreign:
            return False
        if citation.setting == "tree" and context.is_pattern:
            return False  # a layout for other projects to follow
        sentence = context.sentence_at(citation.line, citation.start)
        sentence = sentence.lstrip("> ")  # output is often pasted as a quotation
        if any(pattern.search(sentence) for pattern in (_OUTPUT, _ELSEWHERE, _REVISION)):
            return False
        return not self.tells_of_the_past(citation)

    def tells_of_the_past(self, citation: Citation) -> bool:
        """Whether a citation stands in a record of past work."""
        context = self._around(citation.line)
        if context.is_under_history or context.is_retired(citation):
            return True
        before = self.document.lines[citation.line][: citation.start][-_REACH:]
        if _WAS.search(_CONDITION.sub(r"\1is", before)):
            return True
        sentence = context.sentence_at(citation.line, citation.start)
        return _PAST.search(_CONDITION.sub(r"\1is", sentence)) is not None

    def admits_loss(self, citation: Citation) -> bool:
        """Whether its statement may be saying that the thing has gone."""
        if citation.setting == "link":
            return False
        words = self._around(citation.line).text_near(citation).replace(citation.text, "")
        return _LOSS.search(words) is not None or self.tells_of_the_past(citation)

    def sentence_at(self, line: int, column: int) -> str:
        """The sentence at a place. In code, that is its line."""
        return self._around(line).sentence_at(line, column)

    def _around(self, line: int) -> _Surroundings:
        statement = self.document.statement_at(line)
        if statement is None:  # a line of frontmatter
            statement = Statement("paragraph", line, line + 1, self.document.lines[line])
        if statement not in self._surroundings:
            self._surroundings[statement] = _Surroundings(self.document, statement)
        return self._surroundings[statement]
