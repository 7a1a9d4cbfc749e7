"""What a note cites of the code: files, folders, modules, names and commands.

This goes by the look of the text alone. Whether a citation ever meant something is for the
checks to say.
"""

import re
import textwrap
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Literal, NamedTuple

from memtui.engine.base.paths import is_absolute
from memtui.engine.markdown.commands import (
    BARE_PROGRAM,
    RUNNERS,
    SCRIPT,
    SUBCOMMAND,
    script_command,
)
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.links import Link, find_links
from memtui.engine.markdown.statements import CODE_SPAN

CitationKind = Literal["path", "name", "command", "module"]
#: Where on its line a citation stands: between backticks, in a code block, as a link's target,
#: in plain text, or in a drawn tree of folders.
Setting = Literal["span", "block", "link", "text", "tree"]
#: Its number, its text, and the language of its code block, if it is in one.
_Line = tuple[int, str, str | None]

#: Longer lines are data, not writing, and are passed over. So is whatever follows this many
#: citations.
MAX_LINE = 5000
MAX_CITATIONS = 5000
_MAX_COUNTED = 100_000
_MAX_PATH = 300
_MIN_NAME = 6

# A word with no slash is a file only by its extension: `self.store` and `example.com` are not.
_EXTENSIONS = frozenset(
    re.findall(
        r"\w+",
        """adoc astro bash bat bazel bicep bzl c cc cfg cjs clj cljs cmake cmd conf cpp cr cs
        csproj css csv cts cu cue cxx dart el elm erb erl ex exs fish fs gd gemspec gleam go gql
        gradle graphql groovy h haml hbs hcl heex hh hpp hrl hs htm html ini ipynb j2 java jinja
        jl js json json5 jsonc jsonl jsx kt kts less lock lua m markdown md mdc mdx mjs mk ml
        mli mm mod mts nim nix php pl plist pm png prisma properties proto ps1 psd1 psm1 py pyi
        pyx r rake rb rego rs rst sass sbt scala scss sh slim sln sol sql svelte svg swift tcss
        tex tf tfvars tmpl toml tpl ts tsx twig txt vb vim vue xaml xml yaml yml zig zsh""",
    )
)
# In plain text `src/sync` is a folder, and `read/write` is not.
_USUAL_FOLDERS = re.compile(
    r"(?:src|lib|apps?|bin|cmd|pkg|internal|packages|crates|scripts|tests?|spec|docs)/"
)
_FILE_WITHOUT_EXTENSION = re.compile(r"[A-Z][a-z]+file(?:\.[\w.]+)?|\.[a-z][\w.-]{3,}")

# Thai, Chinese, Japanese and Korean put no space between a path and the words beside it.
_UNSPACED = re.compile("[\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_COMMENT = re.compile(r"<!--.*?(?:-->|$)|^(?:(?!<!--).)*?-->")
_ADDRESS = re.compile(r"\b[a-z]{2,10}+://[^\s<>`)\]]*+|\bgit@\S++")
_ROUTE_FOLDER = r"(?<=/)(?:\[{1,2}[\w.-]++\]{1,2}|\([\w-]++\)(?=/))"
_PATH_WORD = re.compile(
    rf"(?<![\w@+~$-])[\w@+~$-]*+(?:(?=/|\.[\w./]|\\\w)|(?<=[a-z]file))(?>[\w@+~$./-]++|\\(?=[\w.])|{_ROUTE_FOLDER})*+"
)
_ROOT_VARIABLE = re.compile(
    r'\$\{?(?:\w*PROJECT_(?:DIR|ROOT)|(?:REPO_)?ROOT(?:_DIR)?|GITHUB_WORKSPACE)\}?"?/'
)
_PAST_REVISION = re.compile(r"(?:\b[\da-f]{7,40}|\bv\d[\d.]*|[~^]\d*):\Z")
_DRIVE = re.compile(r"\b[A-Za-z]:")
_HTTP_METHOD = re.compile(r"\b(?:GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)[\s|*]+\Z")
_EXTENSION = re.compile(r"\.[^\W\d]")
_LINE_NUMBER = re.compile(r"(?::\d[\d,:–-]*|#L\d[\dL-]*)$")
# With its spaces escaped as in a shell: `docs/my\ rules.md`.
_ESCAPED_PATH = re.compile(r"(?<![\w.~/\\-])(?<!\\ )(?>[\w.~/-]++\\ )++[\w./-]*\.\w+")
_SPACED_PATH = re.compile(r"[\w.-]+/[\w./ -]+\.\w{1,8}")

_IDENTIFIER = re.compile(r"(?<![\w$/\\-])\$?([^\W\d]\w++)(?![/\\]|-\w)")
# `a_b`, `aB` or `ABcd`. Starting at the underscore or capital lets the search skip other letters.
_TWO_PARTS = re.compile(r"[_A-Z](?:(?<=[^\W_]_)_*+[^\W_]|(?<=[a-z\d][A-Z])|(?<=[A-Z]{2})[a-z]{2})")
# Outside backticks, `GitHub` and `macOS` are words.
_NAME_IN_PROSE = re.compile(r"[^\W_]+(?:_+[^\W_]+)+|[a-z]{2,}(?:[A-Z][a-z\d]+)+")
_DOTTED_NAME = re.compile(r"(?<![\w./\\@$-])[^\W\d]\w*+(?>\.[^\W\d]\w*+)++(?![/\\-])")

_KEY = re.compile(r"^[\s-]*[\w-]+\s*[:=]")
_PARENTS = re.compile(r"^(?:\.\./)+")
_BARE_PROGRAM, _SCRIPT, _SUBCOMMAND = map(re.compile, (BARE_PROGRAM, SCRIPT, SUBCOMMAND))
# The rest of `make lint proto`. A description beside a command stands further off.
_TARGETS = re.compile(r"(?> [a-z][\w:-]*+(?![^\s;)]))++(?=\s*+(?:$|[#;&|)]|\w+=))")
_SHELLS = ("sh", "bash", "zsh", "shell", "console", "fish", "powershell", "pwsh")


class Citation(NamedTuple):
    kind: CitationKind
    #: As written: the text from `start` to `end` of the line.
    text: str
    #: In its plain form: a path with forward slashes and no `./`, or a command without its options.
    target: str
    #: Counted from 0.
    line: int
    start: int
    end: int
    setting: Setting
    #: For a link in a program's own syntax, the name of that.
    form: str = ""


def citations_in(document: Document, *, names: bool = True) -> list[Citation]:
    """What a note cites, in order. Its frontmatter counts, and its template and comments do not."""
    return _citations(citing_lines(document), find_links(document), names=names)


def count_passed_over(document: Document) -> int:
    """About how many citations the limits on lines and on citations leave out."""
    if len(document.text) <= MAX_LINE:
        return 0
    pieces = []
    for line in document.visible:
        if len(line) > MAX_LINE:
            pieces += textwrap.wrap(line[:_MAX_COUNTED], MAX_LINE, break_on_hyphens=False)
    count = sum(len(list(_in_prose(piece, 0, names=True))) for piece in pieces)
    if document.text.count("/") + document.text.count("`") > MAX_CITATIONS:
        count += len(citations_in(document)) == MAX_CITATIONS
    return count


def cited_targets(document: Document, links: list[Link]) -> set[str]:
    """The files, folders and commands by which the index finds a note."""
    lines = list(citing_lines(document))
    targets = {citation.target for citation in _citations(lines, links, names=False)}
    programs = _BARE_PROGRAM.findall("\n".join(line for _, line, _ in lines if "`" in line))
    return {*programs, *(_PARENTS.sub("", target).rstrip("/") for target in targets)}


def _citations(lines: Iterable[_Line], links: list[Link], *, names: bool) -> list[Citation]:
    found: list[Citation] = []
    links_by_line: dict[int, list[Link]] = {}
    for link in links:
        if link.kind not in ("wiki", "reference") and not link.external:
            links_by_line.setdefault(link.line, []).append(link)
    for number, line, language in lines:
        for link in links_by_line.get(number, ()):
            if link.target.strip("./") and len(link.target) <= _MAX_PATH:
                found.append(citation_of(link, line))
            line = line[: link.target_span[0]].ljust(link.span[1], "\0") + line[link.span[1] :]
        if language is None:
            if names or "`" in line or "run " in line or "make " in line or _may_hold_path(line):
                found += _in_prose(line, number, names)
        else:
            found += _in_code(line, number, 0, "block", commands=language in _SHELLS)
            if names and ("import " in line or "-m " in line):
                found += _modules(line, number, 0, "block")
        if len(found) >= MAX_CITATIONS:
            break
    whole = (citation for citation in found if "\0" not in citation.text)
    return sorted(whole, key=lambda citation: (citation.line, citation.start))[:MAX_CITATIONS]


def citation_of(link: Link, line: str) -> Citation:
    """The target of a link that stands in this line, without a line number."""
    start, end = link.target_span
    text, target = (_LINE_NUMBER.sub("", spelling) for spelling in (line[start:end], link.target))
    return Citation(
        "path", text, _plain(target), link.line, start, start + len(text), "link", link.form
    )


def citing_lines(document: Document) -> Iterator[_Line]:
    """Each line that may cite something, without its comments and its frontmatter key."""
    languages = dict.fromkeys(document.code_lines, "")
    for fence in document.outline.fences:
        languages |= dict.fromkeys(range(fence.start, fence.end), fence.language)
    header = document.frontmatter
    in_header = range(header.opening + 1, header.closing) if header else range(0)
    own = (range(block.start, block.end) for block in document.blocks if not block.template)
    for number in chain.from_iterable(own):
        line, visible = document.lines[number], document.visible[number]
        if not (visible or number in in_header) or len(line) > MAX_LINE:
            continue
        if number in in_header:
            line = _KEY.sub(_blank, line)
        elif visible != line:
            line = _COMMENT.sub(_blank, line)
        yield number, line, languages.get(number)


def _blank(match: re.Match[str]) -> str:
    """Filler in place of a match, so that positions hold."""
    return "\0" * len(match.group())


def _in_prose(line: str, number: int, names: bool) -> Iterator[Citation]:
    if "`" in line:
        for span in CODE_SPAN.finditer(line):
            code = span["code"]
            if names or " " in code or _may_hold_path(code):
                yield from _in_span(code, number, span.start("code"), names)
        line = CODE_SPAN.sub(_blank, line)
    if "://" in line or "git@" in line:
        line = _ADDRESS.sub(_blank, line)
    if "\\ " in line:
        for match in _ESCAPED_PATH.finditer(line):
            target = _plain(match[0].replace("\\ ", " "))
            yield Citation("path", match[0], target, number, *match.span(), "text")
        line = _ESCAPED_PATH.sub(_blank, line)
    if not line.isascii():
        line = _UNSPACED.sub(" ", line)
    paths = list(_paths(line, number, 0, "text"))
    yield from paths
    if "run " in line or "make " in line:
        yield from _scripts(line, number, 0, "text")
    if names:
        yield from _names(line, number, 0, "text", paths)


def _in_span(code: str, number: int, offset: int, names: bool) -> Iterator[Citation]:
    if " " in code and _SPACED_PATH.fullmatch(code) and not re.search(r"\.\w+ | [-.]", code):
        yield Citation("path", code, _plain(code), number, offset, offset + len(code), "span")
    found = list(_in_code(code, number, offset, "span", commands=True))
    yield from found
    if names and "://" not in code:
        yield from _names(code, number, offset, "span", found)
        yield from _modules(code, number, offset, "span")


def _in_code(
    code: str, number: int, offset: int, setting: Setting, *, commands: bool
) -> Iterator[Citation]:
    if "://" in code or "git@" in code:
        code = _ADDRESS.sub(_blank, code)
    yield from _paths(code, number, offset, setting)
    if " " not in code:
        return
    scripts = (
        [] if RUNNERS.isdisjoint(code.split()) else list(_scripts(code, number, offset, setting))
    )
    yield from scripts
    if commands and not scripts and (match := _SUBCOMMAND.match(code)):
        yield Citation(
            "command",
            match[1],
            match[1],
            number,
            offset + match.start(1),
            offset + match.end(1),
            setting,
        )


def _paths(text: str, number: int, offset: int, setting: Setting) -> Iterator[Citation]:
    if not _may_hold_path(text):
        return
    if "$" in text:
        text = _ROOT_VARIABLE.sub(_blank, text)
    for match in _PATH_WORD.finditer(text):
        word = match.group()
        if len(word) > _MAX_PATH:
            continue
        start, end = match.span()
        before, after = text[start - 1 : start], text[end : end + 2]
        is_bold = setting == "text" and text.endswith("**", 0, start)
        if before in ("*", "}", ">") and word[0] in "./-_" and not is_bold:
            continue  # the tail of a pattern, as in `<name>/index.ts`
        if before == ":" and _PAST_REVISION.search(text, max(0, start - 41), start):
            continue  # `git show a41c9e2:src/hooks.py` stays true
        if before == ":" and word[0] in "/\\" and _has_drive(text, start):
            word, start = text[start - 2 : end], start - 2
        if after.startswith("(") and word.startswith(".") and "/" not in word:
            continue  # a method, as in `.exit_code()`
        if word.startswith("/") and _is_route(text, start, end):
            continue
        if after[:1] in ("*", "{", "<") and not (setting == "text" and word[-1] not in "/-_"):
            word = word[: word.rfind("/") + 1]  # a pattern cites its folder
        if word.startswith("@") and "." in word:  # a mention of a file
            word, start = word[1:], start + 1
        word = word.rstrip(".-")
        if setting == "text" and word.endswith("_") and word.startswith("_"):  # in italics
            word, start = word[1:-1], start + 1
        if _is_path(target := _plain(word), setting, has_folder=target != word):
            yield Citation(
                "path", word, target, number, offset + start, offset + start + len(word), setting
            )


def _has_drive(text: str, start: int) -> bool:
    """Whether a drive's letter and colon stand before this column, on a system that has drives."""
    drive = _DRIVE.search(text, max(0, start - 2), start)
    return drive is not None and is_absolute(drive.group())


def _is_route(text: str, start: int, end: int) -> bool:
    """Whether a word with a leading slash is an address on a server, as in `PATCH /tasks/{id}`."""
    has_parameter = text[end - 1] == "/" and text[end : end + 1] in ("{", "<", ":")
    return has_parameter or _HTTP_METHOD.search(text, max(0, start - 16), start) is not None


def _may_hold_path(text: str) -> bool:
    return "/" in text or "file" in text or _EXTENSION.search(text) is not None


def _plain(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def _is_path(path: str, setting: Setting, *, has_folder: bool) -> bool:
    folder, slash, name = path.rpartition("/")
    stem, _, extension = name.rpartition(".")
    if stem and extension.lower() in _EXTENSIONS:
        return bool(slash) or setting == "span" or extension.islower()
    if not (slash or has_folder):
        return bool(_FILE_WITHOUT_EXTENSION.fullmatch(name)) and setting != "block"
    if "//" in path or not any(map(str.isalpha, path)) or (slash and not folder):
        return False
    if setting == "span" or has_folder or not name or path.startswith((".", "@/")):
        return True
    return bool(_USUAL_FOLDERS.match(path) or (stem and extension.isalpha()))


def _scripts(text: str, number: int, offset: int, setting: Setting) -> Iterator[Citation]:
    for match in _SCRIPT.finditer(text):
        if not (command := script_command(match)):
            continue
        program, before = match["program"], text[: match.start()].rstrip()
        if match["run"]:
            is_command = True
        elif setting == "text":  # "make sure" and "just now" are English
            is_command = before.lower().endswith("run") or (
                program == "make" and bool(re.search("[_-]", command))
            )
        else:
            is_command = not before or bool(
                re.search(r"(?:[$;&|(]|run:|\w=\S*|sudo|exec)$", before)
            )
        if not is_command:
            continue
        yield Citation(
            "command",
            match.group(),
            command,
            number,
            offset + match.start(),
            offset + match.end(),
            setting,
        )
        if (
            program in ("make", "rake", "rails")
            and setting != "text"
            and (more := _TARGETS.match(text, match.end()))
        ):
            for word in re.finditer(r"\S+", more[0]):
                start = offset + more.start() + word.start()
                yield Citation(
                    "command",
                    word[0],
                    f"{program} {word[0]}",
                    number,
                    start,
                    start + len(word[0]),
                    setting,
                )


def _modules(code: str, number: int, offset: int, setting: Setting) -> Iterator[Citation]:
    for match in _DOTTED_NAME.finditer(code):
        if match[0].rpartition(".")[2] not in _EXTENSIONS:
            yield Citation(
                "module",
                match[0],
                match[0],
                number,
                offset + match.start(),
                offset + match.end(),
                setting,
            )


def _names(
    text: str, number: int, offset: int, setting: Setting, taken: list[Citation]
) -> Iterator[Citation]:
    if not _TWO_PARTS.search(text):
        return
    for match in _IDENTIFIER.finditer(text):
        name, start, end = match[1], offset + match.start(1), offset + match.end(1)
        is_prefix = name.endswith("_") and not name.startswith("_")
        if len(name) < _MIN_NAME or is_prefix or not _TWO_PARTS.search(name):
            continue
        if setting == "text" and not (
            _NAME_IN_PROSE.fullmatch(name) or text.startswith("()", match.end())
        ):
            continue
        if not any(other.kind == "path" and other.start <= start < other.end for other in taken):
            yield Citation("name", name, name, number, start, end, setting)
