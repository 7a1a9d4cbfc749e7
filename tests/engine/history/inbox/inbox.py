"""What the tests of the inbox share."""

from memtui.engine.sources.programs.claude_code.folders import encoded

WALRUS = "# Walrus\n\nIt keeps its own hours.\n\nIt eats clams.\n"
OTTER = "# Otter\n\nIt sleeps late.\n"


def listed(library):
    """Each waiting change by its path, those within git's row too."""
    library.refresh()
    return {part.path: part.change for row in library.changes.inbox() for part in row.parts}


def only_change(library):
    library.refresh()
    (row,) = library.changes.inbox()
    return row


def claude_folder(home, project, **files):
    folder = home / ".claude/projects" / encoded(project.root) / "memory"
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / f"{name}.md").write_text(text)
    return folder
