"""Which mentions of a text are of one thing. Each rule joins only what nothing else could mean."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ..spans.discontinuous import MentionKey
from ..text.abbreviations import find_definitions
from ..text.name_search import Parts, fold
from ..text.names import stem
from .name_forms import LEGAL_FORMS, LINKS, NameForm, abbreviates, bare_words, is_pronoun, name_form

_MOST_COMPARED = 100  # longer names that share a word. With more, a short one fits no single one.
_LONGEST_NAME = 12  # words
_ASIDE_PARTS = 6  # at most, between a bracket and the term that it defines
# With one of these, a name is another thing: York, New York; John Marsh, John Marsh Jr.
_QUALIFIERS = frozenset(
    [
        "new",
        "old",
        "north",
        "south",
        "east",
        "west",
        "northern",
        "southern",
        "eastern",
        "western",
        "central",
        "upper",
        "lower",
        "great",
        "greater",
        "little",
        "saint",
        "st",
        "san",
        "jr",
        "sr",
        "junior",
        "senior",
        "ii",
        "iii",
        "iv",
        "anti",
        "non",
    ]
)
# A name is the same without one of these at its end: "fragile X syndrome".
_KINDS = frozenset(x for w in ("disease", "disorder", "syndrome") for x in (w, stem(w)))


class _Name(NamedTuple):
    """The mentions that read the same, and have the same label and id."""

    label: str
    key: str
    gender: str
    kb_id: str


@dataclass(eq=False)
class _Group:
    label: str
    kb_id: str
    gender: str
    names: list[_Name] = field(default_factory=list)

    def contradicts(self, other: "_Group") -> bool:
        facts = [(self.kb_id, other.kb_id), (self.gender, other.gender)]
        return self.label != other.label or any(a and b and a != b for a, b in facts)


def group_mentions(parts: Parts, keys: Sequence[MentionKey], ids: Sequence[str]) -> list[list[int]]:
    """keys: in characters. ids: of each, or "". RETURNS the groups, as sorted numbers of `keys`."""
    grouping = _Grouping(parts, keys, ids)
    grouping.join_same_ids()
    grouping.join_same_names()
    grouping.join_definitions()
    grouping.join_shorter_names()
    groups = defaultdict(list)
    for number, name in enumerate(grouping.names):
        groups[grouping.group_of[name] if name else number].append(number)
    return list(groups.values())


class _Grouping:
    def __init__(self, parts: Parts, keys: Sequence[MentionKey], ids: Sequence[str]) -> None:
        self.parts = parts
        self.names: list[_Name | None] = []  # of each mention; None for one that stays alone
        self.group_of: dict[_Name, _Group] = {}
        self._forms: dict[_Name, NameForm] = {}
        self._by_key: dict[str, list[_Name]] = defaultdict(list)
        self._places: dict[_Name, list[tuple[int, int]]] = defaultdict(list)  # in parts
        self._ending: dict[int, list[tuple[int, _Name]]] = defaultdict(list)  # with their starts
        for key, kb_id in zip(keys, ids, strict=True):
            self.names.append(self._add(key, kb_id))

    def _add(self, mention: MentionKey, kb_id: str) -> _Name | None:
        form = name_form(texts := self.parts.of_mention(mention.cuts))
        if is_pronoun(texts) or not (form.key or kb_id):
            return None
        name = _Name(mention.label, form.key, form.gender, kb_id)
        if name not in self.group_of:
            self.group_of[name] = _Group(name.label, kb_id, form.gender, [name])
            self._by_key[form.key].append(name)
            self._forms[name] = form
        first, last = self.parts.touched(mention.start, mention.end)
        self._places[name].append((first, last))
        self._ending[last].append((first, name))
        return name

    def _join(self, first: _Name, second: _Name) -> None:
        small, large = sorted((self.group_of[first], self.group_of[second]), key=_size)
        if small is not large and not large.contradicts(small):
            self._merge(small, large)

    def _merge(self, small: _Group, large: _Group) -> None:
        large.kb_id, large.gender = large.kb_id or small.kb_id, large.gender or small.gender
        large.names += small.names
        self.group_of.update(dict.fromkeys(small.names, large))

    def _join_if_sole(self, name: _Name, others: Sequence[_Name]) -> None:
        own = self.group_of[name]
        groups = {self.group_of[other] for other in others} - {own}
        fitting = [group for group in groups if not own.contradicts(group)]
        if len(fitting) == 1:
            self._join(name, fitting[0].names[0])

    def join_same_ids(self) -> None:
        firsts: dict[tuple[str, str], _Group] = {}
        for name, own in list(self.group_of.items()):
            if (
                name.kb_id
                and (group := firsts.setdefault((name.label, name.kb_id), own)) is not own
            ):
                self._merge(own, group)

    def join_same_names(self) -> None:
        """With and without an id or a title. Beside Mr Marsh and Ms Marsh, Marsh is neither."""
        for names in self._by_key.values():
            if len(names) > _MOST_COMPARED:
                continue
            for name in sorted(names, key=_n_facts, reverse=True):
                self._join_if_sole(name, [x for x in names if _n_facts(x) >= _n_facts(name)])
        for name, form in self._forms.items():
            if form.is_proper and not self._is_in_capitals(name):
                others = self._by_key.get(form.common_key, [])[:_MOST_COMPARED]
                self._join_if_sole(name, [x for x in others if not self._forms[x].is_proper])

    def join_definitions(self) -> None:
        """As in `fish-eye disease (FED)` and `Brindlemoor Ltd (the "Company")`."""
        for short, extent in find_definitions(self.parts.plain).items():
            first, last = self.parts.touched_in_plain(*extent)
            longs = self._by_key.get(name_form(self.parts.texts[first:last]).key, [])
            # A mention may have a word more or less than the abbreviation stands for.
            near = [(abs(start - first), name) for start, name in self._ending.get(last, [])]
            near = [pair for pair in near if 2 * pair[0] <= last - first]
            # Or it may go on after the brackets: "von Hippel-Lindau (VHL) disease".
            end = last + len(short_parts := Parts(short).texts) + 3
            near += [(0, name) for start, name in self._ending.get(end, []) if start == first]
            for name in self._by_key.get(name_form(short_parts).key, [])[:_MOST_COMPARED]:
                own = [x for _, x in sorted(near) if x.label == name.label]
                self._join_if_sole(name, own[:1] or longs[:_MOST_COMPARED])
        for name, places in self._places.items():
            for first, last in places:
                for start, defined in self._ending_at_bracket(first, name.label):
                    is_quoted = fold(self.parts.texts[first - 1]) == '"'
                    if is_quoted or self._is_bracketed_short_form(first, last, start):
                        self._join(name, defined)

    def _ending_at_bracket(self, first: int, label: str) -> list[tuple[int, _Name]]:
        """RETURNS the longest mention that ends where a bracket opens, just before part `first`."""
        before = self.parts.texts[max(first - _ASIDE_PARTS, 0) : first]
        if "(" not in before or ")" in before[before.index("(") :]:
            return []
        bracket = first - len(before) + before.index("(")
        ends = [bracket, *([bracket - 1] if self.parts.texts[bracket - 1] == "." else [])]  # "Inc."
        found = (pair for end in ends for pair in self._ending.get(end, []))
        return sorted(pair for pair in found if pair[1].label == label)[:1]

    def _is_bracketed_short_form(self, first: int, last: int, long_start: int) -> bool:
        texts = self.parts.texts
        is_alone = texts[first - 1] == "(" and texts[last : last + 1] in ([")"], [";"], [","])
        is_one_word = all(map(self.parts.is_glued, range(first + 1, last)))
        short = "".join(texts[first:last])
        return is_alone and is_one_word and abbreviates(short, texts[long_start : first - 1])

    def join_shorter_names(self) -> None:
        """The longest first, so that "Marsh" finds "Ada Marsh" and "Ada K. Marsh" to be one."""
        forms = {x: f for x, f in self._forms.items() if 0 < len(f.words) <= _LONGEST_NAME}
        index = defaultdict(list)  # by label, and a word or the initials
        for name, form in forms.items():
            for word in {*form.words, *_initials(form.words)}:
                index[name.label, word].append(name)
        nested = set(self._nested_pairs())
        longer: dict[_Name, list[_Name]] = {}
        for name, form in forms.items():
            words = [word for word in form.words if len(word) > 1] or form.words
            others = min((index[name.label, word] for word in words), key=len)
            if len(form.words) > 1 and self._is_in_capitals(name):  # "U.S.", "IE6"
                others = index[name.label, form.key] or others
            if len(others) <= _MOST_COMPARED:
                others = [other for other in others if (name, other) not in nested]
                longer[name] = [other for other in others if self._fits(name, other)]
        # "Mr Marsh" and "Ms Marsh" cannot both be "Alex Marsh", and nothing says which is.
        genders = defaultdict(set)
        for name, others in longer.items():
            for other in others:
                genders[other].add(name.gender)
        for name in sorted(longer, key=lambda x: (-len(forms[x].words), -len(x.key))):
            is_open = (
                len(genders[x] - {""}) > 1 and not self.group_of[x].gender for x in longer[name]
            )
            if not (name.gender and any(is_open)):
                self._join_if_sole(name, longer[name])

    def _nested_pairs(self) -> Iterator[tuple[_Name, _Name]]:
        """Yield inner and outer names. These are two things, as in [[Leeds] Castle]."""
        for outer, places in self._places.items():
            for first, last in places:
                for end in range(first + 1, min(last, first + 2 * _LONGEST_NAME) + 1):
                    ending = self._ending.get(end, [])
                    yield from ((inner, outer) for start, inner in ending if start >= first)

    def _fits(self, name: _Name, other: _Name) -> bool:
        short, long = self._forms[name].words, self._forms[other].words
        if name.key == other.key or set(short) <= LEGAL_FORMS:
            return False
        if name.key in _initials(long):
            return self._is_in_capitals(name)
        left_out = set(long) - set(short)
        if left_out & _QUALIFIERS or any(map(str.isdigit, left_out)):
            return False
        if long[:-1] == short and long[-1] in _KINDS:
            return True
        if not (self._forms[name].is_proper and self._forms[other].is_proper):
            return False  # "breast cancer" is not its text's only "male breast cancer"
        if long[: len(short)] == short:
            return not name.gender  # a title goes with a surname
        return short[-1] == long[-1] and not left_out & LINKS and _is_within(short, long)

    def _is_in_capitals(self, name: _Name) -> bool:
        first, last = self._places[name][0]
        words, _ = bare_words(self.parts.texts[first:last])
        return "".join(words).removesuffix("s").isupper()


def _initials(words: tuple[str, ...]) -> set[str]:
    """With and without the legal form."""
    kept = [word for word in words if word not in LINKS and word != "the"]
    spellings = (kept, [word for word in kept if word not in LEGAL_FORMS])
    return {"".join(word[0] for word in own) for own in spellings if len(own) > 1}


def _is_within(short: tuple[str, ...], long: tuple[str, ...]) -> bool:
    """Whether these words are among those, in order. An initial stands for its word."""
    left = iter(long)
    return all(any(word in (other, other[0]) for other in left) for word in short)


def _size(group: _Group) -> int:
    return len(group.names)


def _n_facts(name: _Name) -> int:
    return bool(name.gender) + bool(name.kb_id)
