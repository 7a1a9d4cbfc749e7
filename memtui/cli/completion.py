"""`completion`: a static script made from the parsers, so that pressing Tab starts no Python."""

from argparse import ArgumentParser, Namespace

from memtui.cli.commands import COMMANDS, Handler
from memtui.cli.console import Exit
from memtui.cli.parser import actions_of, build_parser, flags_of

_BASH = """\
_memtui() {{
    local word words="{top}"
    for word in "${{COMP_WORDS[@]:1:COMP_CWORD-1}}"; do
        case "$word" in
{cases}
        esac
    done
    COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _memtui memtui"""


def define_completion(parser: ArgumentParser) -> Handler:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"))
    parser.epilog = 'example:\n  eval "$(memtui completion bash)"'
    return completion


def completion(options: Namespace) -> int:
    parsers = {name: build_parser(name)[0] for name in COMMANDS}
    words = {name: " ".join([*actions_of(parser), *flags_of(parser)]) for name, parser in parsers.items()}
    top = " ".join([*COMMANDS, *flags_of(build_parser(None)[0])])
    if options.shell == "fish":
        print(f'complete -c memtui -f -n __fish_use_subcommand -a "{top}"')
        for name, choices in words.items():
            print(f'complete -c memtui -n "__fish_seen_subcommand_from {name}" -a "{choices}"')
        return Exit.DONE
    if options.shell == "zsh":
        print("autoload -U +X bashcompinit && bashcompinit")
    cases = "\n".join(f'            {name}) words="{choices}"; break ;;' for name, choices in words.items())
    print(_BASH.format(top=top, cases=cases))
    return Exit.DONE
