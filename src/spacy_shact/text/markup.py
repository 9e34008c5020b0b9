"""The markup of HTML, XML and Markdown, and the text that each piece of it stands for.

Markup is recognised by its form, whatever a tag's name. `a < b`, `<5 mg>` and
`<ada@example.org>` have no tag's form, and `<Leeds>` lacks the `</Leeds>` that would make it one.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator

Edit = tuple[int, int, str]  # start, end, replacement

MARKUP_STARTS = "<[]!*_"  # the first character of any markup that stands for nothing
_PARAGRAPH = "\n\n"

# How elements are laid out, where their standard says so. For any other, see `_starts_field`.
_INLINE = (
    "a b code em font i img mark s small span strong sub sup u wbr "
    "bold forename given-names hi italic pc surname w xref"  # of JATS and TEI
)
_BLOCK = (
    "address article aside blockquote body button caption center dd details div dl dt figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 head header hr html li link main meta nav ol option p "
    "pre section summary table tbody td tfoot th thead title tr ul "
    "abstract article-title cell fn item note sec"  # of JATS and TEI
)
_LAYOUTS = {
    **dict.fromkeys(_INLINE.split(), ""),
    **dict.fromkeys(_BLOCK.split(), _PARAGRAPH),
    "br": "\n",
}

_NAME = r"[^\W\d][\w:.-]{0,60}+"
_ATTRIBUTE = r"""\s++[^\s"'<>/=]++(?:\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s"'<>]++))?+"""
_TAG = re.compile(
    rf"""
    # What no reader is shown: comments, declarations, the brackets of CDATA, scripts and CSS.
      <!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->
    | <\?[a-z][^<>]*+> | <!doctype\s[^<>]*+> | <!\[CDATA\[ | \]\]>(?=\s*+</)
    | <script\b[^<>]*+>(?:[^<]++|<(?!/?script))*+</script\s*+>
    | <style\b[^<>]*+>[^<{{]*+{{(?:[^<]++|<(?!/?style))*+</style\s*+>
    | </(?P<closed>{_NAME})\s*+>
    | <(?P<opened>{_NAME})(?P<attributes>(?:{_ATTRIBUTE}){{0,64}}+)\s*+/?>
    """,
    re.VERBOSE | re.IGNORECASE,
)
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,31});")

# In each of Markdown's forms, the two groups are the markup around the text.
# A link must lead to an address or a file, which `[Ca2+](i)` and `Section [2](a)` do not.
_ADDRESS = r"(?=\w++:|[#/]|\.\.?/|[\w/-]++\.[a-z]|[\w-]{3,}+/[\w-]{3})"
_LINK = re.compile(rf"(!?\[)[^][]*+(]\({_ADDRESS}(?:[^()\n]|\([^()\n]*+\))*+\))")
_EMPHASIS = re.compile(
    r"""([*_](?<![\w*].)[*_]{0,2}+)(?=[\w"“(\[])(?:[^*_\n]|\n(?!\s*\n))++(?<!\s)(\1)(?![\w*])"""
)
_HEADING = re.compile(r"(#(?<![^\n]#)#{0,5} )(?![a-z]).*+(\n?)")


def markup_edits(text: str) -> list[Edit]:
    """RETURNS, in order, what turns the markup into the text that a reader is shown."""
    edits: list[Edit] = []
    if not any(sign in text for sign in "<&]*_#"):
        return edits
    for edit in sorted([*_tag_edits(text), *_reference_edits(text), *_markdown_edits(text)]):
        if not edits or edit[0] >= edits[-1][1]:  # not inside a tag or a link's address
            edits.append(edit)
    return edits


def _tag_edits(text: str) -> Iterator[Edit]:
    previous = None
    for tag in _tags(text):
        layout = _LAYOUTS.get(_name(tag))
        if layout is None:
            layout = _PARAGRAPH if _starts_field(tag, previous) else ""
        yield tag.start(), tag.end(), layout
        previous = tag


def _tags(text: str) -> list[re.Match[str]]:
    """RETURNS the tags, without those opening ones that nothing shows to be more than text."""
    tags = []
    unclosed: dict[str, list[re.Match[str]]] = defaultdict(list)
    for tag in _TAG.finditer(text):
        if tag["opened"]:
            unclosed[_name(tag)].append(tag)
            continue
        tags.append(tag)
        if unclosed[_name(tag)]:
            tags.append(unclosed[_name(tag)].pop())
    tags += [tag for others in unclosed.values() for tag in others if _stands_alone(tag)]
    return sorted(tags, key=re.Match.start)


def _name(tag: re.Match[str]) -> str:
    return (tag["opened"] or tag["closed"] or "").lower()


def _stands_alone(tag: re.Match[str]) -> bool:
    """Whether an opening tag is surely one, although it is never closed."""
    attributes = tag["attributes"]
    if re.search(r"""=\s*["']""", attributes) or (tag[0].endswith("/>") and "." not in _name(tag)):
        return True
    # HTML lets `<br>` and `<p align=left>` go unclosed. But "a<b and c>d" holds no tag.
    return _name(tag) in _LAYOUTS and (not attributes or "=" in attributes.split()[0])


def _starts_field(tag: re.Match[str], previous: re.Match[str] | None) -> bool:
    """Whether an element of unknown layout is no part of the running text before it.

    Running text has spaces between its words, which `<author>Ada</author><city>Leeds</city>`
    and `Ada<aff>Leeds</aff>` lack. Nor does it put element after element on a new line.
    """
    text, (start, end) = tag.string, tag.span()
    if not tag["opened"] or tag[0].endswith("/>"):
        return False
    if previous is not None and previous["closed"] and _name(previous) not in _LAYOUTS:
        between = text[previous.end() : start]
        if not between or (between.isspace() and "\n" in between):
            return True
    return text[start - 1 : start].isalnum() and text[end : end + 1].isupper()


def _reference_edits(text: str) -> Iterator[Edit]:
    for match in _REFERENCE.finditer(text):
        shown = html.unescape(match[0]).replace("\xa0", " ")
        if len(shown) == 1:  # or "&notes;" would be read as "¬es;"
            yield match.start(), match.end(), shown


def _markdown_edits(text: str) -> Iterator[Edit]:
    for pattern, shown in ((_LINK, ""), (_EMPHASIS, ""), (_HEADING, _PARAGRAPH)):
        for match in pattern.finditer(text):
            yield from ((*match.span(group), shown) for group in (1, 2) if match[group])
