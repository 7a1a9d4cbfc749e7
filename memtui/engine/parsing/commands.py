"""Shell commands in the plain form by which a note cites them. A hook imports this, so it needs only `re`."""

import re

MAX_COMMAND = 5000

RUNNERS = frozenset({"npm", "pnpm", "yarn", "bun", "composer", "deno", "make", "just", "rake", "task"})
#: A script or target of the project, after the program that runs it and any options.
SCRIPT = re.compile(
    r"(?<![\w./-])(?P<runner>(?:npm|pnpm|yarn|bun|composer) run(?:-script)?|deno task|pnpm|yarn|make|just|rake|task)"
    r"(?: +(?:(?:-[Cf]|--filter|--prefix|--cwd) +\S++|--?\w[\w=-]*+|\w+=\S*+))*"
    r" +(?P<script>[A-Za-z_](?:[\w:./-]*\w)?)(?![\w=*<{-]|[:./][\w*<{])"
)
_STARTERS = r"(?:\$ )?(?:(?:sudo|env|time|npx|(?:uv|poetry) run|bundle exec|python3? -m|\w+=\S*+) +)*+"
#: Any other program with its subcommands, after whatever only starts it.
SUBCOMMAND = re.compile(rf"\s*+{_STARTERS}([a-z][\w-]*+(?: [a-z][\w:-]*+(?![./=(])){{1,2}})")
#: A program that is cited with no subcommand, as in `pytest` and `rm -rf build`. One with a hyphen needs an argument.
BARE_PROGRAM = rf"`(?<![^\s(*]`){_STARTERS}([a-z][a-z\d]{{1,20}}+(?:-[a-z\d-]{{1,20}}+(?= ))?)(?=`| -| \S{{0,100}}[/.])"


def script_of(command: str) -> tuple[str, str] | None:
    """The program and the script or target that a command runs: `("npm", "build")` for `npm run build`."""
    match = SCRIPT.match(command)
    return (match["runner"].split()[0], match["script"]) if match else None


def commands_in(command_line: str) -> list[str]:
    """The targets by which a note may cite what this shell line runs, the most exact first."""
    line = command_line[:MAX_COMMAND]
    targets = [f"{match['runner']} {match['script']}" for match in SCRIPT.finditer(line)]
    for part in re.split(r"[;&|\n]+", line):
        if not SCRIPT.search(part) and (match := SUBCOMMAND.match(part)):
            targets += [match[1], " ".join(match[1].split()[:2])]
    return list(dict.fromkeys(targets))


def programs_in(command_line: str) -> list[str]:
    """The programs that this shell line starts."""
    return re.findall(rf"(?:^|[;&|\n]) *+{_STARTERS}([a-z][a-z\d-]++)(?!\S)", command_line[:MAX_COMMAND])
