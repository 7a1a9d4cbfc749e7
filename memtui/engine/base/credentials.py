"""Find credentials by their shape, and mask them. A word such as "password" is not one."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from memtui.engine.base.assigned_secrets import assigned_secrets, secrets_in_columns

MASK = "[masked]"
#: Raise it when the shapes change, so that remembered scans are repeated.
SHAPES_VERSION = 6


class _Shape(NamedTuple):
    kind: str
    #: One of these is in every match, in lower case. Most texts hold none, and then no pattern is
    #: even compiled.
    clues: tuple[str, ...]
    #: The first group that matched is masked, or else all of it.
    pattern: str


class Credential(NamedTuple):
    kind: str
    start: int
    end: int


_EDGE = r"(?<![A-Za-z0-9])"
_HAS_DIGIT = r"(?=[\w+/.~-]{0,200}\d)"
# One word of a command, or all that is between its quotes, unless it is a variable or a blank to
# fill.
_ARGUMENT = r"""(?:'(?![<{*\[])([^'\n]{1,200})(?=')|"(?![$<{*\[])([^"\n]{1,200})(?=")|(?![-$<{*\[])([^\s"'`]{4,}))"""


def _option(programs: str, option: str, before: str = r"(?:\\\n|[^\n|;&`]){0,200}?") -> _Shape:
    """A password that follows an option of one of these programs.

    `before` is what may stand between the two.
    """
    pattern = rf"(?<![\w.-])(?:un)?(?:{programs})[\w.-]{{0,12}} {before}(?<=\s){option}{_ARGUMENT}"
    # A short name is in many words, as "rar" is in "library".
    clues = tuple(
        f"{name} " if name.isalpha() and len(name) <= 3 else name for name in programs.split("|")
    )
    return _Shape("password for a command", clues, pattern)


_SHAPES = (
    _Shape(
        "private key",
        ("private key",),
        # A key that was cut short has no last line, so it ends where its base64 does.
        r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
        r"(?:((?>(?!-----)[\s\S]){1,12000}+)-----END [A-Z0-9 ]+-----"
        r"|((?:(?>[\s>]|\\n)*+[A-Za-z0-9+/=]{16,}+)+))",
    ),
    _Shape("GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_"), r"gh[pousr]_[A-Za-z0-9]{20,}"),
    _Shape("GitHub token", ("github_pat_",), r"github_pat_\w{20,}"),
    _Shape("GitLab token", ("glpat-",), r"glpat-[\w-]{20,}"),
    _Shape("AWS key", ("akia", "asia"), _EDGE + r"A[KS]IA[A-Z0-9]{16,}"),
    _Shape(
        "API key",
        ("sk-",),
        _EDGE + r"sk-(?:(?:ant|proj)-|(?=[\w-]{0,200}[A-Za-z0-9]{20}))[\w-]{20,}",
    ),
    _Shape(
        "Stripe key",
        ("k_live_", "k_test_", "whsec_"),
        _EDGE + r"(?:[sr]k_(?:live|test)|whsec)_[A-Za-z0-9]{16,}",
    ),
    _Shape("Slack token", ("xox", "xapp-"), _EDGE + r"(?:xox[abeprs]|xapp)-[A-Za-z0-9-]{10,}"),
    _Shape("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/([\w/]{20,})"),
    _Shape(
        "Discord webhook",
        ("/api/webhooks/",),
        r"discord(?:app)?\.com/api/webhooks/\d+/([\w-]{20,})",
    ),
    _Shape(
        "signed URL",
        ("sig=", "signature="),
        r"[?&](?:sig|X-(?:Amz|Goog)-Signature)=([\w%+/=-]{20,})",
    ),
    _Shape(
        "Google key", ("aiza", "ya29.", "gocspx-"), _EDGE + r"(?:AIza|ya29\.|GOCSPX-)[\w-]{24,}"
    ),
    _Shape(
        "registry token",
        ("npm_", "hf_", "pypi-a"),
        _EDGE + r"(?:(?:npm|hf)_[A-Za-z0-9]{30,}|pypi-A[\w-]{40,})",
    ),
    _Shape("SendGrid key", ("sg.",), _EDGE + r"SG\.[\w-]{16,80}\.[\w-]{16,}"),
    _Shape("JSON web token", ("eyj",), r"(?<![\w-])eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]{8,}"),
    _Shape(
        "password in a URL",
        ("://",),
        r"://[^\s:/@]{0,200}+:(?![$<{*\[]|\d+[?#,\"'])([^\s/]{1,200})@(?=[\w\[])",
    ),
    _Shape(
        "password for curl",
        ("curl ",),
        r"curl (?:\\\n|[^\n|;&]){0,300}?(?<=\s)(?:-u ?|--user[ =])"
        r"[\"']?[\w.@-]{1,100}:(?![$<{*\[])([^\s\"'`]+)",
    ),
    _option(r"mysql|mariadb", r"-p"),
    _option(r"sshpass", r"-p ?", before=r"(?>-[ve] )*+"),
    _option(r"redis-cli|valkey-cli", r"(?:-a|--pass) "),
    _option(r"mongo", r"-p (?![\d.:]+\s)"),  # not a container's ports
    _option(r"docker login|podman login|az login|oc login|cf login|registry login", r"-p "),
    _option(r"sqlcmd|bcp|mosquitto_|ipmitool|zip", r"-P ?"),
    _option(r"ldap", r"-w "),
    _option(r"7z|rar", r"-p"),
    _option(r"openssl", r"-pass(?:in|out|word)? pass:"),
    _option(r"keytool|jarsigner", r"-(?:\w{0,4}store|key)pass "),
    _option(r"smbclient|lftp", r"-[Uu] [^\s%,]{1,100}[%,]"),
    _option(r"htpasswd", r"-\w*b\w* \S+ \S+ "),
    _Shape("password for a command", ("sshpass=",), r"SSHPASS=" + _ARGUMENT),
    _Shape("password for a command", ("sudo -s",), rf"echo {_ARGUMENT}[\"']? ?\| ?sudo -S"),
    _Shape(
        "password in SQL",
        ("identified ", "password '"),
        r"(?:(?i:identified (?:with \w+ )?by|with password)|PASSWORD) '(?![$<{*\[])([^'\n]{4,200})'",
    ),
    _Shape("bearer token", ("bearer ",), rf"(?i:bearer) +`?{_HAS_DIGIT}([\w+/.~-]{{20,}}=*)"),
    _Shape(
        "basic authorisation",
        ("basic ",),
        r"(?i:authorization)[\"'`*: =>]{1,8}(?i:basic) +([A-Za-z0-9+/]{12,}=*)",
    ),
)
_MIN_PIECE = 6
# Passwords of examples and local databases. They are masked where they stand, but elsewhere they
# are only words.
_ORDINARY = frozenset(
    ("password", "postgres", "secret", "example", "changeme", "admin", "root", "pass", "test")
)


def find_credentials(text: str) -> list[Credential]:
    """The credentials in a text, in order and without overlaps."""
    found: list[Credential] = []
    for credential in sorted(_matches(text), key=lambda match: (match.start, -match.end)):
        if not found or credential.start >= found[-1].end:
            found.append(credential)
        elif credential.end > found[-1].end:
            found[-1] = found[-1]._replace(end=credential.end)
    return found


def mask_credentials(text: str, *, keep_lines: bool = False) -> str:
    """Replace each credential with a mask.

    `keep_lines` leaves the line breaks of a masked key, so that the other lines keep their numbers.
    """
    pieces, position = [], 0
    for _kind, start, end in find_credentials(text):
        pieces += [text[position:start], MASK]
        if keep_lines:
            pieces.append("\n" * text.count("\n", start, end))
        position = end
    return "".join(pieces) + text[position:]


def secrets_in(text: str) -> list[str]:
    secrets = (text[start:end].casefold() for _kind, start, end in find_credentials(text))
    return [secret for secret in secrets if secret not in _ORDINARY]


def mask_pieces(text: str, secrets: Iterable[str]) -> str:
    """Mask what is left of known secrets in a snippet, title or file name, where a cut has left
    only part of one.
    """
    text, known = mask_credentials(text), "\n".join(secrets)

    def masked(word: re.Match[str]) -> str:
        piece = word.group().casefold()
        is_part = len(piece) >= _MIN_PIECE and piece in known
        is_whole = piece in known.split("\n")
        return MASK if is_part or is_whole else word.group()

    return re.sub(r"[^\W_]+", masked, text) if known else text


def _matches(text: str) -> Iterator[Credential]:
    lowered = text.lower()
    for kind, clues, pattern in _SHAPES:
        if any(clue in lowered for clue in clues):
            for match in re.finditer(pattern, text):
                if MASK not in match[match.lastindex or 0]:
                    yield Credential(kind, *match.span(match.lastindex or 0))
    yield from (Credential("assigned secret", start, end) for start, end in assigned_secrets(text))
    yield from (
        Credential("secret in a table", start, end) for start, end in secrets_in_columns(text)
    )
