"""What Claude Code loads when it starts."""

import os
import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from memtui.engine.base.formatting import home_relative
from memtui.engine.base.paths import expand_home
from memtui.engine.sources.globs import matches_path
from memtui.engine.sources.limits import MOST_IMPORTS
from memtui.engine.sources.program import (
    AT_TIMES,
    INDEX_FILE,
    home,
    is_path,
    read_settings,
    setting,
    texts_in,
)
from memtui.engine.sources.programs.claude_code.comments import kept_lines
from memtui.engine.sources.programs.claude_code.folders import (
    LONGEST_NAME,
    chosen_name,
    claude_home,
    encoded,
    folder_named,
    folders_named_after,
)
from memtui.engine.sources.programs.claude_code.stores import INDEX_RULES, SubagentMemory

if TYPE_CHECKING:
    from memtui.engine.markdown.document import Document
    from memtui.engine.sources.start import Start, StartFile

_IMPORT_HOPS = 4
_OWN_NAMES = ("CLAUDE.md", ".claude/CLAUDE.md")
_SHARED_NAMES = ("AGENTS.md", ".claude/AGENTS.md")
RULES = ".claude/rules/"
# The kinds of file that it imports, beside those with no extension.
_TEXT_EXTENSIONS = """
    md txt text rst adoc asciidoc org tex latex json yaml yml toml xml csv html htm css scss sass
    less js ts tsx jsx mjs cjs mts cts py pyi pyw rb erb rake go rs java kt kts scala c cpp cc cxx
    h hpp hxx cs swift sh bash zsh fish ps1 bat cmd env ini cfg conf config properties sql graphql
    gql proto vue svelte astro ejs hbs pug jade php pl pm lua r dart ex exs erl hrl clj cljs cljc
    edn hs lhs elm ml mli f f90 f95 for cmake make makefile gradle sbt lock log diff patch
"""
# What it takes for an import: after a space, or at the start of emphasis or of a link's text.
_FOLLOWED = r"(?:(?<!\S)[*_]*|\[(?=@[^\]]{1,300}\]\())@((?:[^\s\\#\]]|\\ )+)"


class ClaudeStart:
    """What Claude Code does when it starts in one folder."""

    def __init__(self, start: "Start") -> None:
        self.start = start
        # Each overrides those before it. From a subfolder, the root's shared file is not read.
        files = (
            claude_home() / "settings.json",
            start.folder / ".claude/settings.json",
            start.top / ".claude/settings.local.json",
            start.folder / ".claude/settings.local.json",
        )
        self.settings = {file: read_settings(file) for file in files}
        lists = (texts_in(values.get("claudeMdExcludes")) for values in self.settings.values())
        self.excludes = [pattern for patterns in lists for pattern in patterns]

    def load(self) -> None:
        self._add(claude_home() / "CLAUDE.md")
        self._add_rules(claude_home() / "rules")
        own: list[StartFile | None] = []
        for folder in self._folders():
            own += [self._add(folder / name) for name in _OWN_NAMES]
            self._add_rules(folder / RULES)
            own.append(self._add(folder / "CLAUDE.local.md"))
        self._add_shared(
            next((file for file in own if file and (file.text.strip() or file.reason)), None)
        )
        self._add_memory()

    def _folders(self) -> list[Path]:
        """The folders whose instruction files it loads.

        A worktree inside its main checkout does not get that checkout's files a second time.
        """
        start = self.start
        main = start.repository.common_dir.parent if start.repository else start.top
        outer = [folder for folder in start.top.parents if folder.is_relative_to(main)]
        return [folder for folder in start.folders if folder not in outer]

    def _add(self, place: Path, skipped: str = "") -> "StartFile | None":
        """List an instruction file and its imports, or say why it is skipped."""
        file = self.start.add(place)
        if file is None or not self._take(file):
            return None
        if skipped:
            file.skip(skipped)
        else:
            self._add_imports(file, 1, is_users=file.place.is_relative_to(claude_home()))
        return file

    def _take(self, file: "StartFile") -> bool:
        """Strip a file as Claude Code does. False if the settings exclude it."""
        file.sent = kept_lines(file.document)
        if any(matches_path(pattern, file.place.as_posix()) for pattern in self.excludes):
            file.skip("the setting claudeMdExcludes names it")
        return file.loaded != "none"

    def _add_rules(self, folder: Path) -> None:
        is_users = folder.is_relative_to(claude_home())
        for file in self.start.add_all(folder, "**/*.md"):
            if not self._take(file):
                continue
            real = self.start.project.absolute(file.real_path)
            if not is_users and real != file.place and not self._may_load(real):
                file.skip("it is a link that leaves the start folder", lost=True)
                continue
            self._add_imports(file, 1, is_users=is_users)  # even those of a rule that waits
            if waits(file):
                file.skip(AT_TIMES)

    def _add_shared(self, own: "StartFile | None") -> None:
        """List each `AGENTS.md`. `own` is the first of Claude Code's own files that has text."""
        plugins = self.settings[claude_home() / "settings.json"].get("pluginConfigs")
        names = ("agents-md@builtin", "cc-plugin-agents-md@builtin")
        modes = [setting(plugins, name, "options", "instructionFiles") for name in names]
        for place in (folder / name for folder in self._folders() for name in _SHARED_NAMES):
            if place.parent == claude_home():
                continue
            if "claude-md" in modes:
                self._add(place, "the option instructionFiles leaves it out")
            elif own and "claude-md-and-agents-md" not in modes:
                if hidden := self._add(place, f"{home_relative(own.path)} hides it"):
                    hidden.is_lost = True
                    hidden.caused_by = [own]
                    hidden.cure = _import_line(own.place, place)
            else:
                self._add(place)

    def _add_imports(self, importer: "StartFile", hop: int, *, is_users: bool) -> None:
        folder = self.start.project.absolute(importer.real_path).parent
        for line, target in islice(_imports_in(importer.document), MOST_IMPORTS):
            file = self.start.add_import(importer, line, target, folder)
            if file is None or not self._take(file):
                continue
            extension = file.place.suffix.lower().removeprefix(".")
            if hop > _IMPORT_HOPS:
                file.skip(f"Claude Code follows imports for only {_IMPORT_HOPS} hops", lost=True)
            elif extension and extension not in _TEXT_EXTENSIONS.split():
                file.skip(f"Claude Code imports no .{extension} file", lost=True)
            elif not is_users and not self._may_load(file.place):
                file.skip("an import from outside the start folder needs approval", lost=True)
            else:
                self._add_imports(file, hop + 1, is_users=is_users)

    def _may_load(self, place: Path) -> bool:
        """Whether a file is in the start folder, or the user has approved those outside it."""
        if place.is_relative_to(self.start.folder):
            return True
        state = read_settings(home("~", "CLAUDE_CONFIG_DIR") / ".claude.json")
        key = "hasClaudeMdExternalIncludesApproved"
        return setting(state, "projects", self.start.top.as_posix(), key) is True

    def _last_set(self, key: str) -> tuple[object, Path | None]:
        """A setting's value, and the file that gives it."""
        given = [(values[key], file) for file, values in self.settings.items() if key in values]
        return given[-1] if given else (None, None)

    def _add_memory(self) -> None:
        start = self.start
        moved, named_by = self._last_set("autoMemoryDirectory")
        if is_path(moved):
            folder = Path(expand_home(moved))
        else:
            folder, named_by = self._memory_folder(), None
        if index := self._add_index(folder, named_by):
            is_off = os.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") in ("1", "true")
            if is_off or self._last_set("autoMemoryEnabled")[0] is False:
                index.cut_line = index.limit = None
                index.skip("auto memory is turned off")
        if stray := start.add(start.project.root / ".claude/memory" / INDEX_FILE, "index"):
            stray.skip("it is not where Claude Code keeps its auto memory")
        for place in SubagentMemory.inside:
            for path in start.matching(start.project.root, f"{place}/{INDEX_FILE}"):
                if index := self._add_index(path.parent, None):
                    overflow = f", and {index.reason}" if index.is_lost else ""
                    index.skip(f"only its subagent loads it{overflow}", lost=index.is_lost)

    def _memory_folder(self) -> Path:
        if name := chosen_name():
            return folder_named(name)
        repository = self.start.repository
        checkout = self.start.top
        if repository and repository.common_dir.name == ".git":
            checkout = repository.common_dir.parent
        if len(encoded(checkout)) <= LONGEST_NAME:
            return folder_named(encoded(checkout))
        similar = [folder for folder, _doubt in folders_named_after(checkout)]
        return similar[0] if similar else folder_named(encoded(checkout))

    def _add_index(self, folder: Path, named_by: Path | None) -> "StartFile | None":
        index = self.start.add(folder / INDEX_FILE, "index", named_by)
        if index:
            index.sent = kept_lines(index.document)
            whole = index.text
            index.keep_within(INDEX_RULES.budget_of(index.document))
            if index.cut_line and not index.text:  # a first line that is too long is cut within
                index.sent = {index.cut_line - 1: whole[: INDEX_RULES.size]}
                index.loaded = "part"
        return index


def is_for_all_paths(keys: Mapping[str, object]) -> bool:
    """Whether a rule or skill with this frontmatter is loaded at the start."""
    globs = ",".join(texts_in(keys.get("paths"))).split(",")
    return all(glob.strip().removesuffix("/**") in ("", "**") for glob in globs)


def waits(file: "StartFile") -> bool:
    """Whether a rule or skill is for some paths. Only that very key counts, from line 1 on."""
    block = file.document.frontmatter
    return bool(block and block.opening == 0 and not is_for_all_paths(block.values))


def _import_line(own: Path, shared: Path) -> str:
    """What makes a folder's `CLAUDE.md` import its `AGENTS.md`. Empty for any other pair."""
    if own.name != "CLAUDE.md":
        return ""
    if own.parent == shared.parent:
        return f"@{shared.name}"
    return f"@../{shared.name}" if own.parent == shared.parent / ".claude" else ""


def _imports_in(document: "Document") -> Iterator[tuple[int, str]]:
    """The line and target of each import outside code, comments and blocks of HTML."""
    for statement in document.statements:
        is_html = re.match(r"\s*</?(?:div|details|table|p|section)\b", statement.text)
        if statement.kind == "code" or is_html or "@" not in statement.text:
            continue
        for number in range(statement.start, statement.end):
            line = re.sub(r"(`+).*?\1", " ", document.visible[number])
            for target in re.findall(_FOLLOWED, line):
                yield number, target.rstrip(".,:;!?)*_").replace("\\ ", " ")
