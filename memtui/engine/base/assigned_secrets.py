"""Find secrets that have no shape of their own, by the name that they are assigned to."""

import re
from collections.abc import Iterator

# Every name holds one of these. Looking for them alone is ten times as quick as trying the whole
# pattern everywhere.
_CLUE = (
    "pass|Pass|PASS|pwd|Pwd|PWD|secret|Secret|SECRET|token|Token|TOKEN|key|Key|KEY|credential|Credential|CREDENTIAL"
    "|kennwort|Kennwort|contraseña|Contraseña|senha|Senha|wachtwoord|Wachtwoord|hasło|Hasło|пароль|Пароль"
    "|密码|密碼|パスワード|비밀번호"
)
_PASSWORD_WORD = (
    "pass(?:wor[dt]|wd|phrase|code)|(?<=de )passe|kennwort|contraseña|senha|wachtwoord|hasło|пароль"
    "|密码|密碼|パスワード|비밀번호"
)
_PASSWORD = (
    rf"(?i:{_PASSWORD_WORD})|(?<=_)(?:PASS|PWD)|(?<=db_)pass|(?<![\w-])(?:[Pp]wd|pass(?=[\"']))"
)
_KEY_KIND = (
    r"(?i)(?:api|access|account|secret|private|signing|encryption|master|licen[sc]e|auth|app|service|subscription)"
    r"(?:[ _-]|\\_)?$"
)
# As in `SECRET_KEY_BASE`, `apiKeyProd` and `password2`, but not `tokenizer`.
_NAME = (
    rf"(?:(?P<password>{_PASSWORD})|(?i:(?P<key>key)|secret|token|credentials?))"
    r"(?P<suffix>(?:\\?[_-][A-Za-z0-9]{1,20}+|[A-Z][a-z]{1,20}+|\d){0,3})"
)
# The tags of HTML that only set text apart, as `**` and backticks do.
_STYLE = r"(?i:</?(?:b|strong|i|em|code|tt|kbd|samp|pre|span|p)(?:\s[^<>]{0,300})?>)"
_NAME_END = rf"(?>\\?[\"'`*\]]|_(?!\w)|{_STYLE}){{0,5}}+(?: \([\w ]{{1,20}}\)\**)?"
_SEPARATORS = (
    # The next cell of a table in HTML, or the next entry of a list of definitions.
    rf":?{_STYLE}{{0,3}}\s{{0,80}}+(?i:</(?:td|th|dt)>\s{{0,80}}+<(?:td|dd)[^<>]{{0,300}}>)\s{{0,80}}+",
    r" ?: ?&?(?:'static )?[\w\[\]]{3,20} = | string = ",  # with a type
    r": [|>][+-]?\r?\n(?= )",  # a block of YAML
    r"[ \t]{0,40}+(?:=>|:=|\?=|\|\|=|<-|=(?![=~])|[:：](?!:))",
    r"[ \t]{0,80}+\|(?=[^|\n]{1,300}\|)",  # the next cell of a table
    r">(?=[^<\s]{1,300}</)",  # an XML element
    r"\s{1,40}+value ?[:=]",  # `name: DB_PASSWORD` above `value: …`, and XML attributes
    r"(?<=[\"'])(?:,|\) (?:or|\|\||\?\?))(?= ?[\"'])",  # `setenv("TOKEN", "…")`, and defaults
    # Prose, flags, `ENV`, `#define` and `setToken("…")`. The next word may be the name, translated.
    r"(?P<spaced>(?: is:?| was| to)?[ \t](?!\w{1,20}：)|\((?=[\"']))",
)
_VALUE = (
    rf"(?:[*_]{{1,2}}(?= ))?(?>[ \t]{{0,80}}+{_STYLE}){{0,4}}+"
    r"[ \t]{0,80}+(?:\*\*|\"\"(?=\")|''(?='))?"
    r"(?:(?:[bru@]|\\)?(?P<quote>[\"'`])(?P<quoted>(?>(?!(?P=quote))[^\n\\]|\\(?!(?P=quote)).){1,500}+)\\?(?P=quote)"
    r"|[\"'`]?(?P<bare>(?>(?!</|\\n|[&;,]\w{1,30}=)[^\s\"'`|]){1,2000}+))"
)
_ASSIGNMENT = f"{_NAME}{_NAME_END}(?:{'|'.join(_SEPARATORS)}){_VALUE}"

# `token_url` and `SECRET_NAME` hold something about a secret, not the secret.
_ABOUT_A_SECRET = (
    r"(?i)(?:ur[li]|endpoint|path|file|dir|name|ref|arn|id|type|count|limit|budget|usage|size|length|ttl|at|expir\w+"
    r"|env|var|header|field|prefix|pattern|regex|policy|algorithm|version|label|error|message|reset|scanning)$"
)
_STANDS_FOR_A_SECRET = (
    # A variable or a blank to fill.
    r"\$(?:[({]|env:|[A-Z_][A-Z_]*\d?\b|[a-z_][A-Za-z_]*\b(?!\$))|[<{\[(*]|%\w+%|#\{"
    r"|(?i:your|my[_-]|.*(?:xxxx|\.\.\.|…|[_-]here$))"
    r"|[A-Z]+(?:_[A-Z]+\d?)+$"  # a constant
    r"|[A-Za-z_][A-Za-z_]*\d{0,3}(?:(?:\??\.|::|->)[A-Za-z_]+(?:\d{1,3}[A-Za-z_]*)?)*[(\[<](?![^)\]>]*\d[^)\]>]*$)"
    r"|[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,3})+(?:$|[(\[])"  # a call, or an attribute
    r"|[a-z][a-z0-9+]*://|arn:|~/|\.\.?/|/[a-z]+/|[\w./-]+\.(?:md|json|ya?ml|txt|pem|key|env|py|[jt]s|sh)$"
    r"|\d{4}-\d\d-\d\d|[\d.,]+[-/]?[A-Za-z/]+$"  # a date, or an amount
)
_CELL = r"(?:\\\||`[^`\n]*+`|[^|\n])+"
# Closing tags may be left out, so each of these runs until the next one opens.
_HTML_TABLE = r"(?is)<table\b(?>(?!</?table\b).)*+"
_HTML_ROW = r"(?is)<tr\b(?>(?!<tr\b).)*+"
_HTML_CELL = rf"(?is)<(?P<tag>t[dh])\b[^<>]*+>(?>[\s*`]|{_STYLE})*+(?P<text>(?>(?!</|<t[dh]\b).)*+)"
_SECRET_COLUMN = (
    rf"(?i)(?:[\w/ -]{{0,30}}[ _/-])?(?:(?P<password>{_PASSWORD_WORD}|pwd?)"
    r"|(?P<unsure>pass)|secret|token|credential|(?:api|access|secret|private|licen[sc]e)[ _-]?key)s?(?: \(.*\))?"
)
# What a column of passwords says in place of one.
_NO_PASSWORD = (
    r"(?i)\W*$|(?:yes|no|none|n/a|tbd|true|false|required|optional|empty|blank|unset|hashed|same)$"
    r"|(?:see|ask|in|from|via|same|stored|set|not?|use|the) "
)
_SHORTEST_PASSWORD = 6
_SHORTEST_KEY = 10
_SHORTEST_GENERATED = 16
_LONGEST_NAME = 60


def assigned_secrets(text: str) -> Iterator[tuple[int, int]]:
    """Where each value starts and ends."""
    position = 0
    for clue in re.finditer(_CLUE, text):
        if clue.start() < position or not (
            match := re.compile(_ASSIGNMENT).match(text, clue.start())
        ):
            continue
        group = "quoted" if match["quoted"] else "bare"
        value = match["quoted"] or match["bare"].rstrip(".,;:)]}*")
        if _is_secret(value, match):
            position = match.start(group) + len(value)
            yield match.start(group), position
        elif (
            group == "bare"
        ):  # its end may be the next name, but reading all of it again would be quadratic
            position = match.end() - _LONGEST_NAME


def secrets_in_columns(text: str) -> Iterator[tuple[int, int]]:
    """Where each value starts and ends that a table lists under a header such as `Password`."""
    if "|" in text:
        yield from _in_markdown_tables(text)
    if "<table" in text or "<TABLE" in text:
        yield from _in_html_tables(text)


def _in_html_tables(text: str) -> Iterator[tuple[int, int]]:
    for table in re.finditer(_HTML_TABLE, text):
        headers: list[re.Match[str] | None] = []
        for row in re.compile(_HTML_ROW).finditer(text, *table.span()):
            cells = list(re.compile(_HTML_CELL).finditer(text, *row.span()))
            spans = [_html_content(cell) for cell in cells]
            if not headers or all(cell["tag"].lower() == "th" for cell in cells):
                headers = [re.fullmatch(_SECRET_COLUMN, text[start:end]) for start, end in spans]
                continue
            for header, cell, (start, end) in zip(headers, cells, spans, strict=False):
                is_value = cell["tag"].lower() == "td"
                if header and is_value and _is_secret_cell(text[start:end], header):
                    yield start, end


def _html_content(cell: re.Match[str]) -> tuple[int, int]:
    """Where a cell's text is, without the spaces after it."""
    return cell.start("text"), cell.start("text") + len(cell["text"].rstrip(" \t\r\n*`"))


def _in_markdown_tables(text: str) -> Iterator[tuple[int, int]]:
    headers: list[re.Match[str] | None] = []
    above = ""
    offset = 0
    for line in re.split("\n|\r(?!\n)", text):
        if "|" not in line:
            headers = []
        elif "-" in line and not line.strip("|:-> \t\r"):  # the rule below a table's header
            headers = _secret_columns(above)
        elif headers:
            for header, (start, end) in zip(headers, _cells(line, offset), strict=False):
                if header and _is_secret_cell(text[start:end], header):
                    yield start, end
        above = line
        offset += len(line) + 1


def _secret_columns(header: str) -> list[re.Match[str] | None]:
    """For each cell of a table's header, a match if it names a secret.

    Empty if surely none does.
    """
    if not (re.search(_CLUE, header) or "pw" in header.lower()):
        return []
    return [re.fullmatch(_SECRET_COLUMN, header[start:end]) for start, end in _cells(header, 0)]


def _cells(row: str, offset: int) -> Iterator[tuple[int, int]]:
    """Where the text of each cell is, without spaces, emphasis and backticks.

    The row starts at `offset`.
    """
    position = len(row) - len(row.lstrip(" \t>").removeprefix("|"))
    while position < len(row):
        cell = re.compile(_CELL).match(row, position)
        written = cell[0] if cell else ""
        value = written.strip().strip("*`")
        start = offset + position + written.find(value)
        yield start, start + len(value)
        position += len(written) + 1


def _is_secret_cell(value: str, header: re.Match[str]) -> bool:
    if re.match(_STANDS_FOR_A_SECRET, value):
        return False
    if header["password"]:
        return not re.match(_NO_PASSWORD, value)
    if header["unsure"]:  # `Pass` may head a column of test results
        return len(value) >= _SHORTEST_PASSWORD and " " not in value and _is_mixed(value)
    return len(value) >= _SHORTEST_KEY and " " not in value and _is_random(value)


def _is_secret(value: str, match: re.Match[str]) -> bool:
    if len(value) < _SHORTEST_PASSWORD or re.search(_ABOUT_A_SECRET, match["suffix"]):
        return False
    before = match.string[max(0, match.start() - _LONGEST_NAME) : match.start()]
    # `STRIPE_KEY` may be one, but `CACHE_KEY` is not.
    if match["key"] and not re.search(_KEY_KIND, before):
        return bool(re.search(r"[A-Z]\\?_$", before)) and _is_generated(value)
    if re.match(_STANDS_FOR_A_SECRET, value):
        return False
    is_literal = match["quote"] in ('"', "'") and not match["spaced"]
    if " " in value:
        return is_literal and match[0].lower().startswith("passphrase")
    if match["password"]:
        return _is_mixed(value) or (is_literal and "pass" not in value.lower() and value.isascii())
    if match["spaced"]:  # any word can follow "token" in a sentence
        return _is_generated(value)
    return len(value) >= _SHORTEST_KEY and _is_mixed(value)


def _is_generated(value: str) -> bool:
    return (
        len(value) >= _SHORTEST_GENERATED
        and _is_random(value)
        and not re.match(_STANDS_FOR_A_SECRET, value)
    )


def _is_mixed(value: str) -> bool:
    """Whether it has letters with digits or symbols among them, as no word or plain name has."""
    has_letters = re.search("[A-Za-z]", value)
    return bool(has_letters and re.search(r"\d|\w[$@#%^&!]+\w", value)) or _is_random(value)


def _is_random(value: str) -> bool:
    """Whether it keeps changing between digits, capitals and small letters."""
    changes = len(re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z])", value))
    return changes >= min(8, max(3, len(value) / 4))
