"""`completion`: a static script made from the parsers, so that pressing Tab starts no Python."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator

from memtui.cli.commands import COMMANDS, Handler
from memtui.cli.console import Exit
from memtui.cli.parser import Parser, actions_of, build_parser, choices_by_flag, flags_of
from memtui.engine import TIERS

# Where no word fits, bash falls back to file names, which suits --root, --file and a memory's path.
_BASH = """\
_memtui() {{
    local current="${{COMP_WORDS[COMP_CWORD]}}" previous="" command="" word words flags i
    for ((i = 1; i < COMP_CWORD; i++)); do
        word="${{COMP_WORDS[i]}}"
        case "$previous" in
            --root|-q|--query|=) ;;
            *) [[ -z "$command" && "$word" != [-=]* ]] && command="$word" ;;
        esac
        previous="$word"
    done
    case "$command" in
{commands}
    esac
    [[ "$current" == -* ]] && words="$flags"
    case "$command $previous" in
{values}
    esac
    COMPREPLY=($(compgen -W "$words" -- "$current"))
}}
complete -o default -F _memtui memtui"""


def define_completion(parser: ArgumentParser) -> Handler:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.epilog = 'example:\n  eval "$(memtui completion bash)"'
    return completion


def completion(options: Namespace) -> int:
    parsers = {name: build_parser(name or None)[0] for name in ("", *COMMANDS)}
    if options.shell == "zsh":
        print("(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }")
        print("autoload -U +X bashcompinit && bashcompinit")
    print("\n".join(_fish(parsers)) if options.shell == "fish" else _bash(parsers))
    return Exit.DONE


def _values(parser: ArgumentParser) -> dict[str, str]:
    choices = choices_by_flag(parser)
    return {flag: " ".join(TIERS if flag == "--tier" else words) for flag, words in choices.items()}


def _bash(parsers: dict[str, Parser]) -> str:
    commands, values = [], []
    for name, parser in parsers.items():
        words, flags = " ".join(actions_of(parser) if name else COMMANDS), " ".join(flags_of(parser))
        commands.append(f'        "{name}") words="{words}" flags="{flags}" ;;')
        fixed = {flag: words for flag, words in _values(parser).items() if words}
        values += [f'        "{name} {flag}") words="{words}" ;;' for flag, words in fixed.items()]
        free = "|".join(f'"{name} {flag}"' for flag in _values(parser) if flag not in fixed)
        values.append(f'        {free}) words="" ;;')
    return _BASH.format(commands="\n".join(commands), values="\n".join(values))


def _fish(parsers: dict[str, Parser]) -> Iterator[str]:
    for name, parser in parsers.items():
        when = (
            f"__fish_seen_subcommand_from {name}" if name else f"not __fish_seen_subcommand_from {' '.join(COMMANDS)}"
        )
        start, values = f'complete -c memtui -n "{when}"', _values(parser)
        if words := actions_of(parser) if name else COMMANDS:
            yield f'{start} -f -a "{" ".join(words)}"'
        for flag in flags_of(parser):
            value = "" if flag not in values else f' -x -a "{values[flag]}"' if values[flag] else " -r"
            yield f"{start} {'-l' if flag.startswith('--') else '-s'} {flag.lstrip('-')}{value}"
