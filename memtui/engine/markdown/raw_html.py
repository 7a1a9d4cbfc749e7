"""CommonMark's rules for HTML blocks and comments."""

import re

# An escape or a code span, which is kept, or else a comment.
_CODE_OR_COMMENT = re.compile(
    r"(\\.|(`++)(?:(?>[^`]++|(?!\2(?!`))`++)*+\2)?)|<!--(?:-?>|(?>(?!<!--|-->).)*+-->)", re.S
)

_BLOCK_TAGS = """
address article aside base basefont blockquote body caption center col colgroup dd details dialog dir div dl dt fieldset
figcaption figure footer form frame frameset h1 h2 h3 h4 h5 h6 head header hr html iframe legend li link main menu
menuitem nav noframes ol optgroup option p param search section summary table tbody td tfoot th thead title tr track ul
"""
_HTML_BLOCK_TAGS = frozenset(_BLOCK_TAGS.split())
_HTML_ENDS = {"<?": "?>", "<![CDATA[": "]]>", "<!": ">"}
_TAG_NAME = re.compile(r"<(/?)([a-zA-Z][a-zA-Z\d-]*+)(?=[ >]|/>|$)")
_LONE_TAG = re.compile(
    r"""</?[\w-]++(?> ++[\w:.-]++(?: *+= *+(?:"[^"]*+"|'[^']*+'|[^ "'=<>`]++))?)*+ *+/?>$"""
)
#: What ends most blocks.
BLANK_LINE = "\n"


def html_block_end(text: str, *, in_paragraph: bool) -> str:
    """What ends the block of HTML that this line starts, if it starts one."""
    for start, end in _HTML_ENDS.items():
        if text.startswith(start):
            return end
    tag = _TAG_NAME.match(text)
    if not tag:
        return ""
    name = tag[2].lower()
    if name in ("pre", "script", "style", "textarea") and not tag[1]:
        return f"</{name}>"
    if name in _HTML_BLOCK_TAGS or (not in_paragraph and _LONE_TAG.match(text)):
        return BLANK_LINE
    return ""


def without_comments(text: str) -> str:
    """The text with as many lines as before. A comment inside a code span is code."""
    if "<!--" not in text:
        return text
    return _CODE_OR_COMMENT.sub(lambda match: match[1] or "\n" * match[0].count("\n"), text)
