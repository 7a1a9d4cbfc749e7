"""Shell commands in the plain form by which a note cites them.

Every hook imports this, so it compiles nothing.
"""

import re

MAX_COMMAND = 5000

RUNNERS = frozenset(
    {"npm", "pnpm", "yarn", "bun", "composer", "deno", "make", "just", "rake", "task", "rails"}
)
RUNNERS |= {"bin/rails", "bin/rake", "./bin/rails", "./bin/rake"}
_OPTIONS = (
    r"(?> +(?:(?:-[CFf]|--filter|--prefix|--cwd|--dir|-{0,2}workspace) +\S++|-w +\S++(?= run)|-j +\d++"
    r"|--?\w[\w-]*+(?:=[^\s`]*+)?|\w+=\S*+))*+"
)
#: A script or target of the project, after the program that runs it and any options.
SCRIPT = (
    r"(?<![\w./-])(?:(?:\./)?bin/(?=ra))?"
    r"(?P<program>npm|pnpm|yarn|bun|composer|deno|make|just|rake|task|rails(?= +\w+:))"
    rf"{_OPTIONS}(?:(?P<run> run(?:-script)?|(?<=deno) task){_OPTIONS})?"
    r" +(?P<script>[A-Za-z_](?:[\w:./-]*\w)?)(?![\w=*<{-]|[:./][\w*<{])"
)
_NEEDS_RUN = ("npm", "composer", "deno")
# Without `run`, these are the package manager's own commands, whatever scripts there are.
_BUILT_IN = (
    "add",
    "audit",
    "create",
    "exec",
    "init",
    "install",
    "link",
    "pack",
    "publish",
    "update",
    "upgrade",
)
_STARTERS = (
    r"(?:\$ )?(?>(?:sudo|env|time|npx|(?:uv|poetry) run|bundle exec|python3? -m|\w+=\S*+) +)*+"
)
#: Any other program with its subcommands, after whatever only starts it.
SUBCOMMAND = rf"\s*+{_STARTERS}([a-z][\w-]*+(?: [a-z][\w:-]*+(?![./=(])){{1,2}})"
#: A program that is cited with no subcommand, as in `pytest` and `rm -rf build`. One with a hyphen
#: needs an argument.
BARE_PROGRAM = rf"`(?<![^\s(*]`){_STARTERS}([a-z][a-z\d]{{1,20}}+(?:-[a-z\d-]{{1,20}}+(?= ))?)(?=`| -| \S{{0,100}}[/.])"


def script_command(match: re.Match[str]) -> str | None:
    """A match of `SCRIPT` without its options.

    None if it runs no script, as `npm ci` and `bun test` do not.
    """
    program, run, script = match.group("program", "run", "script")
    if run:
        return f"{program}{run} {script}"
    if program in _NEEDS_RUN and not (program == "npm" and script in ("start", "test")):
        return None
    is_built_in = script in _BUILT_IN or (program == "bun" and script in ("build", "test"))
    return None if is_built_in and program in ("pnpm", "yarn", "bun") else f"{program} {script}"


def script_of(command: str) -> tuple[str, str] | None:
    """The program and the script that a command runs: `("npm", "build")` for `npm run build`."""
    match = re.match(SCRIPT, command)
    return (match["program"], match["script"]) if match and script_command(match) else None


def commands_in(command_line: str) -> list[str]:
    """The targets by which a note may cite what this shell line runs, the most exact first."""
    scripts: list[str] = []
    others: list[str] = []
    for part in re.split(r"[;&|\n]+", command_line[:MAX_COMMAND]):
        if found := list(filter(None, map(script_command, re.finditer(SCRIPT, part)))):
            scripts += found
        elif match := re.match(SUBCOMMAND, part):
            others += [match[1], " ".join(match[1].split()[:2])]
    return list(dict.fromkeys(scripts + others))


def programs_in(command_line: str) -> list[str]:
    """The programs that this shell line starts."""
    return re.findall(
        rf"(?:^|[;&|\n]) *+{_STARTERS}([a-z][a-z\d-]++)(?!\S)", command_line[:MAX_COMMAND]
    )
