"""The places to which text can move so that a client loads it only when it is needed."""

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from memtui.engine.base.memory import Metadata
from memtui.engine.base.paths import is_absolute
from memtui.engine.base.project import Project
from memtui.engine.editing.cut.selection import LineRange
from memtui.engine.editing.moving import holder_of_name
from memtui.engine.editing.save.new_file import slug
from memtui.engine.markdown.citations import citations_in
from memtui.engine.markdown.document import Document
from memtui.engine.markdown.metadata import read_metadata
from memtui.engine.markdown.statements import Statement
from memtui.engine.sources.start import StartFile
from memtui.engine.sources.startup import Startup

# Beyond this many cited paths, a rule is for their folders.
_MOST_GLOBS = 5
_MOST_FOLDERS = 3
_LINK = re.compile(r"\[([^\[\]]*)\]\([^()]*\)")
# Up to a dash, the end of a cell or the end of a sentence.
_OPENING = re.compile(r".+?(?= —| \| |[.:;](?: |$)|$)")


class NewHome(NamedTuple):
    """A file for some text, which need not exist yet."""

    path: str
    #: When an agent gets the text there, in a few words.
    when: str = ""
    #: What a new file starts with: its frontmatter, and a heading for text that has none.
    fields: Mapping[str, object] = {}
    heading: str = ""
    #: For a topic file, the index that will list it, if that is not where the text is now.
    listed_in: StartFile | None = None

    @property
    def opening(self) -> str:
        return f"# {self.heading}\n\n" if self.heading else ""


def homes_for(startup: Startup, file: StartFile, spans: list[LineRange]) -> list[NewHome]:
    """Where these lines of a file could go, the best first."""
    project = startup.start.project
    whole = (spans[0][0], spans[-1][1])
    homes: list[NewHome] = []
    if cited := _cited_paths(project, file, spans):
        homes += _path_rule(startup, _name_of(file.document, spans[0]), cited)
        homes += _folder_files(startup, cited)
    if file.role == "index":
        return [topic_file(project, file.real_path, file.document, whole), *homes]
    if index := next(filter(_has_room, startup.files), None):
        topic = topic_file(project, index.real_path, file.document, whole)
        homes.append(topic._replace(when="a topic file, only for you", listed_in=index))
    return homes


def topic_file(
    project: Project,
    index_path: str,
    document: Document,
    span: LineRange,
    taken: Collection[str] = (),
) -> NewHome:
    """A new file beside an index, named after these lines, and not one of those `taken`."""
    name = _name_of(document, span)
    stem = posixpath.join(posixpath.dirname(index_path), slug(name))
    paths = (f"{stem}{ending}.md" for ending in _endings())
    path = next(path for path in paths if path not in taken and not holder_of_name(project, path))
    first = document.statement_at(span[0] - 1)
    has_own_name = first is not None and first.name == name
    return NewHome(path, "a topic file, listed in the index", heading="" if has_own_name else name)


def topic_metadata(document: Document, path: str) -> Metadata:
    """What an index says of a new file. A list is summed up by how its items begin."""
    metadata = read_metadata(document, path, 0)[0]
    statements = [statement for statement in document.statements if not statement.is_frame]
    if statements and statements[0].kind in ("item", "row") and not document.description:
        openings = (_OPENING.match(_LINK.sub(r"\1", each.content)) for each in statements[:20])
        metadata.description = "; ".join(match[0].strip("* ") for match in openings if match)
    return metadata


def heading_in_place_of(index: Document, first: Statement | None, title: str) -> str:
    """The heading to put over the line that an index keeps for the text from `first` on.

    Without one, the line of a section would read as a part of the section before it. Empty if
    there is no such section.
    """
    if first is None or first.kind != "heading" or not first.level:
        return ""
    above = index.statements_between(0, first.start)
    if above and any(each.level >= first.level for each in (above[-1], *above[-1].ancestors)):
        return f"{'#' * first.level} {title}\n\n"
    return ""


def _has_room(file: StartFile) -> bool:
    """Whether it is a loaded index that would still be, with one more line."""
    is_full = file.limit is not None and file.limit.used >= file.limit.most
    return file.role == "index" and file.loaded == "all" and not is_full


def _name_of(document: Document, span: LineRange) -> str:
    """What to call some lines: their heading, or else the rest of the section that they are in."""
    statements = document.statements_between(span[0] - 1, span[1])
    if not statements:
        return "More notes"
    first = statements[0]
    if first.kind == "heading" and first.end_with_children >= statements[-1].end:
        return first.name
    above = [statement.name for statement in first.ancestors if statement.level > 1]
    return f"{above[-1]}, continued" if above else "More notes"


def _endings() -> Iterator[str]:
    """What sets a name apart from those that are taken."""
    yield ""
    yield from (f"-{number}" for number in range(2, 10_000))


def _cited_paths(project: Project, file: StartFile, spans: list[LineRange]) -> list[str]:
    """The project's files and folders that the lines cite, each folder with a final slash."""
    found = []
    for citation in citations_in(file.document):
        if citation.kind != "path" or not any(a <= citation.line + 1 <= b for a, b in spans):
            continue
        for base in (posixpath.dirname(file.real_path), ""):
            path = project.relative(posixpath.join(base, citation.target))
            whole = project.absolute(path)
            if path != "." and not is_absolute(path) and os.path.exists(whole):
                found.append(f"{path}/" if os.path.isdir(whole) else path)
                break
    return _outermost(found)


def _outermost(paths: list[str]) -> list[str]:
    """Each path once, without those that lie in another."""
    folders = {path for path in paths if path.endswith("/")}
    return [path for path in dict.fromkeys(paths) if not path.startswith(tuple(folders - {path}))]


def _folder_of(path: str) -> str:
    """A path's folder, with a final slash. A file in the root stands for itself."""
    return path[: path.rindex("/") + 1] if "/" in path else path


def _path_rule(startup: Startup, name: str, cited: list[str]) -> Iterator[NewHome]:
    if len(cited) > _MOST_GLOBS:
        cited = _outermost(list(map(_folder_of, cited)))
    globs = [f"{path}**" if path.endswith("/") else path for path in cited]
    for ending in _endings():
        rule = startup.program.path_rule(slug(name) + ending, globs)
        if rule is None:
            return
        path, fields = rule
        if not holder_of_name(startup.start.project, path):
            yield NewHome(path, f"a rule for {', '.join(globs)}", fields)
            return


def _folder_files(startup: Startup, cited: list[str]) -> Iterator[NewHome]:
    """The instruction file of the folder that holds all that is cited, or else of each."""
    name = startup.program.folder_file(startup.start)
    folders = _outermost([folder for folder in map(_folder_of, cited) if folder.endswith("/")])
    if not (name and folders):
        return
    common = posixpath.commonpath(folders)
    places = [f"{common}/"] if common else folders[:_MOST_FOLDERS]
    for folder in places:
        is_on_the_way = startup.start.project.absolute(folder) in startup.start.folders
        if not is_on_the_way and not folder.startswith("."):
            yield NewHome(folder + name, f"loaded for work in {folder}")
