"""The markup of HTML, XML and Markdown, and the text that each piece of it stands for.

Markup is recognised by its form, whatever a tag's name. `a < b`, `<5 mg>` and
`<ada@example.org>` have no tag's form, and `<Leeds>` lacks the `</Leeds>` that would make it one.
"""

import html
import re
from collections import defaultdict
from collections.abc import Iterator

Edit = tuple[int, int, str]  # start, end, replacement
Tag = re.Match[str]

MARKUP_STARTS = "<[]!*_"  # the first character of any markup that stands for nothing
_PARAGRAPH = "\n\n"

# How elements are laid out, where their standard says so. `_starts_field` judges the others.
_INLINE = (
    "a b code em font i img mark s small span strong sub sup u wbr "
    "bold forename given-names hi italic pc surname w xref"  # of JATS and TEI
)
_BLOCK = (
    "address article aside blockquote body button caption center dd details div dl dt figcaption "
    "figure footer form h1 h2 h3 h4 h5 h6 head header hr html label li link main meta nav ol "
    "option p pre section summary table tbody td tfoot th thead title tr ul "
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
_OPENING_TAGS = re.compile(r"(?:<\w[^<>]*+>){1,8}")

# "12", "4-6", "a,b", "*" or "[note 3]".
_MARK = r"(?:\d{1,3}|[a-h]|[ivx]{1,4}|[*†‡§¶]{1,3})"
_NOTE_MARK = re.compile(rf"\(?{_MARK}(?:[-–,] ?{_MARK})*\)?|\[[^]A-Z]{{1,30}}]")
_REST_OF_WORD = re.compile(r"(?![A-Z][^\W\d]{2})\w")  # as in "<sup>14</sup>C"; a name is not
_BEFORE_EXPONENT = re.compile(r"(?<![\w'’])(?:[a-z]|[cdkmµ]m|ft|10)\Z")  # a variable, or a unit
_WORD_END = re.compile(r"[a-z]{3}\Z")  # and not that of "CO" or "Na", which take subscripts
_TEXT_END = re.compile(r"""[^\W\d]{2}[.,;:!?)"”]{0,2}\Z""")  # a word, and maybe punctuation
_REACH = 500  # in characters, tags included

_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][\da-fA-F]{1,6}|[a-zA-Z]\w{1,31});")

# In each of Markdown's forms, the two groups are the markup around the text.
# A link must lead to an address or a file, which `[Ca2+](i)` and `Section [2](a)` do not.
_ADDRESS = r"(?=\w++:|[#/]|\.\.?/|[\w/-]++\.[a-z]|[\w-]{3,}+/[\w-]{3})"
_LINK = re.compile(rf"(!?\[)[^][]*+(]\({_ADDRESS}(?:[^()\n]|\([^()\n]*+\))*+\))")
_EMPHASIS = re.compile(
    r"""([*_](?<![\w*].)[*_]{0,2}+)(?=[\w"“(\[])(?:[^*_\n]|\n(?!\s*\n))++(?<!\s)(\1)(?![\w*])"""
)
_FOOTNOTE = re.compile(r"(\[\^\w{1,20})(])")
_HEADING = re.compile(r"(#(?<![^\n\ufeff]#)#{0,5} )(?![a-z]).*+(\n?)")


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
    for tag, closing in _tags(text):
        layout = _LAYOUTS.get(_name(tag)) or (_PARAGRAPH if _starts_field(tag, previous) else "")
        if closing and not layout and _is_note_mark(tag, closing):
            yield tag.start(), closing.end(), ""
        else:
            yield tag.start(), tag.end(), layout
        previous = tag


def _tags(text: str) -> list[tuple[Tag, Tag | None]]:
    """RETURNS the tags in order, each with the one that closes it, if any does."""
    tags: list[tuple[Tag, Tag | None]] = []
    unclosed: dict[str, list[Tag]] = defaultdict(list)
    for tag in _TAG.finditer(text):
        if tag["opened"] and not tag[0].endswith("/>"):
            unclosed[_name(tag)].append(tag)
        elif "." not in (tag["opened"] or ""):  # which would be "<www.example.org/>"
            tags.append((tag, None))
            if tag["closed"] and unclosed[_name(tag)]:
                tags.append((unclosed[_name(tag)].pop(), tag))
    tags += [(tag, None) for others in unclosed.values() for tag in others if _stands_alone(tag)]
    return sorted(tags, key=lambda pair: pair[0].start())


def _name(tag: Tag) -> str:
    return (tag["opened"] or tag["closed"] or "").lower()


def _stands_alone(tag: Tag) -> bool:
    """Whether an opening tag is surely one, although it is never closed."""
    attributes = tag["attributes"]
    if re.search(r"""=\s*["']""", attributes):
        return True
    # HTML lets `<br>` and `<p align=left>` go unclosed. But "a<b and c>d" holds no tag.
    return _name(tag) in _LAYOUTS and (not attributes or "=" in attributes.split()[0])


def _starts_field(tag: Tag, previous: Tag | None) -> bool:
    """Whether an element is no part of the running text before it, as the next field of a record.

    Running text has spaces between its words, which `Ada<aff>Leeds</aff>` lacks. Nor does it put
    one element right after another, or on the next line, unless they only style it.
    """
    if not tag["opened"] or tag[0].endswith("/>"):
        return False
    if previous and previous[0].endswith("/>") and previous.end() == tag.start():
        return False  # `<lb/>` stands for the space
    if previous and previous["closed"] and not {_name(previous), _name(tag)} & _LAYOUTS.keys():
        between = tag.string[previous.end() : tag.start()]
        if not between or (between.isspace() and "\n" in between):
            return True
    after = _shown_after(tag)
    if not after[:1].isupper():
        return False
    before = _shown_before(tag)[-1:]
    return before.islower() or (before.isupper() and after[1:2].islower())


def _is_note_mark(opening: Tag, closing: Tag) -> bool:
    """Whether an element is the mark of a citation or a footnote, which is no word of the text."""
    if closing.start() - opening.end() > _REACH or _REST_OF_WORD.match(_shown_after(closing)):
        return False
    content = html.unescape(_TAG.sub("", opening.string[opening.end() : closing.start()]))
    if not _NOTE_MARK.fullmatch(content):
        return False
    name, before = _name(opening), _shown_before(opening)
    if name in ("sup", "xref"):
        return not _BEFORE_EXPONENT.search(before)
    has_letters = any(map(str.isalpha, content))  # as in "Leed<b>s</b>"
    return not has_letters and bool((_WORD_END if name == "sub" else _TEXT_END).search(before))


def _shown_before(tag: Tag) -> str:
    """RETURNS the last few characters before a tag, without other tags."""
    return _TAG.sub("", tag.string[max(tag.start() - _REACH, 0) : tag.start()])[-4:]


def _shown_after(tag: Tag) -> str:
    opening_tags = _OPENING_TAGS.match(tag.string, tag.end())
    start = opening_tags.end() if opening_tags else tag.end()
    return tag.string[start : start + 3]


def _reference_edits(text: str) -> Iterator[Edit]:
    for match in _REFERENCE.finditer(text):
        shown = html.unescape(match[0]).replace("\xa0", " ")
        if len(shown) == 1:  # or "&notes;" would be read as "¬es;"
            yield match.start(), match.end(), shown


def _markdown_edits(text: str) -> Iterator[Edit]:
    for pattern in (_LINK, _EMPHASIS, _FOOTNOTE, _HEADING):
        shown = _PARAGRAPH if pattern is _HEADING else ""
        for match in pattern.finditer(text):
            yield from ((*match.span(group), shown) for group in (1, 2) if match[group])
