"""`promote`."""

from argparse import ArgumentParser, Namespace

from memtui.cli.commands import Handler
from memtui.cli.console import open_library, print_result
from memtui.cli.parser import add_yes
from memtui.engine.capturing import promote


def define_promote(parser: ArgumentParser) -> Handler:
    parser.add_argument("refs", metavar="REF", nargs="+", help="ids or paths of memories in .memtui/memory/")
    parser.add_argument("--folder", metavar="F", help="below specs/ (default: the folder that each is in)")
    add_yes(parser)
    return promote_memories


def promote_memories(options: Namespace) -> int:
    with open_library(options) as library:
        memories = library.editor.resolve(options.refs)
        operation = promote(library, memories, options.folder)
        moved = library.memories(memory.id for memory in memories)
    result = {"operation": operation.id, "memories": [memory.to_json() for memory in moved]}
    return print_result(options, result, "\n".join(f"promoted #{memory.id} {memory.path}" for memory in moved))
