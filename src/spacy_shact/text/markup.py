"""HTML tags and character references, and the text that each stands for.

Only well-formed tags with known names count, so `a < b`, `<5 mg>` and `<name>` stay text.
"""

import html
import re

Edit = tuple[int, int, str]  # start, end, replacement

_INLINE = (
    "a abbr b bdi bdo big cite code data del dfn em font i img ins kbd mark nobr q s samp small "
    "span strike strong sub sup time tt u var wbr "
    "bold ext-link hi italic named-content sc underline xref"  # of JATS and TEI
)
_BLOCK = (
    "address article aside blockquote body caption center dd details div dl dt figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 head header hr html li link main meta nav ol p pre section "
    "summary table tbody td tfoot th thead title tr ul"
)
_MEANINGS = {
    **dict.fromkeys(_INLINE.split(), ""),
    **dict.fromkeys(_BLOCK.split(), "\n\n"),
    "br": "\n",
}
_NAME = r"[a-zA-Z][\w:.-]{0,40}+"
_VALUE = r"""\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'|[^\s"'<>]++)"""
# The first attribute needs a value, or "if a<b and c>d" would hold a tag.
_TAG = rf"</?({_NAME})(?:\s++{_NAME}{_VALUE}(?:\s++{_NAME}(?:{_VALUE})?+)*+)?\s*+/?>"
_MARKUP = re.compile(rf"{_TAG}|&(?:#\d{{1,7}}|#[xX][\da-fA-F]{{1,6}}|[a-zA-Z]\w{{1,31}});")


def markup_edits(text: str) -> list[Edit]:
    """RETURNS what turns the markup into the text that a browser shows."""
    if "<" not in text and "&" not in text:
        return []
    edits = ((*match.span(), _meaning(match)) for match in _MARKUP.finditer(text))
    return [(start, end, new) for start, end, new in edits if new != text[start:end]]


def without_markup(text: str) -> str:
    return _MARKUP.sub(_meaning, text)


def _meaning(match: re.Match[str]) -> str:
    if match[1]:
        return _MEANINGS.get(match[1].lower(), match[0])
    shown = html.unescape(match[0]).replace("\xa0", " ")
    return shown if len(shown) == 1 else match[0]  # or "&notes;" would be read as "¬es;"
