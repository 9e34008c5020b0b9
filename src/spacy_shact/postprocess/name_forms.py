"""A mention's words as a name: without its article and title, and with one spelling of the rest."""

from collections.abc import Sequence
from typing import NamedTuple

from ..text.name_search import fold, is_word
from ..text.names import stem, word_key


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# English, German, French, Spanish, Italian and Dutch, as `fold` writes them.
_PRONOUNS = _words(
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his "
    "himself she her hers herself it its itself they them their theirs themselves this that these "
    "those who whom whose which one here there thou thee thy ye "
    "ich mich mir du dich dir er ihn ihm sie ihr ihre ihren ihrem ihrer ihnen es wir uns euch sich "
    "sein seine seinen seinem seiner mein meine unser unsere je tu il ils elle elles nous vous lui "
    "leur eux yo el ella ellos ellas usted nosotros io lei loro noi voi ik hij zij wij hem haar hun"
)
_ARTICLES = _words("the a an der die das den dem des le la les")
_GENDERS = {
    **dict.fromkeys(_words("mr mister sir lord herr herrn monsieur senor"), "male"),
    **dict.fromkeys(_words("mrs ms miss madam madame dame lady frau mme senora"), "female"),
}
_TITLES = _words("dr doctor prof professor judge justice president senator rev") | _GENDERS.keys()
_SHORT_FORMS = {"limited": "ltd", "incorporated": "inc", "corporation": "corp", "company": "co"}
_STARTS_ASIDE = _words("who whose whom which a an the")
LEGAL_FORMS = _words("ltd inc corp co llc llp lp plc gmbh ag kg sa nv bv")
# What follows one of these in a name is another thing: "Leeds" in "University of Leeds".
LINKS = _words("of for in at on to and or from with by und fur")


class NameForm(NamedTuple):
    words: tuple[str, ...]
    gender: str  # that its title shows, or ""
    is_proper: bool  # capitalised, as a name is

    @property
    def key(self) -> str:
        """Two names with one key are the same."""
        return "".join(self.words)

    @property
    def common_key(self) -> str:
        """Its key, if it owes its capitals only to a heading or to the start of a sentence."""
        return "".join(_spelling(word, is_proper=False) for word in self.words)


def is_pronoun(parts: Sequence[str]) -> bool:
    """ "US" and "WHO" are none."""
    if len(parts) != 1 or (len(parts[0]) > 1 and parts[0].isupper()):
        return False
    return fold(parts[0]) in _PRONOUNS


def bare_words(parts: Sequence[str]) -> tuple[list[str], str]:
    """RETURNS the words as they are written, without article, title and "'s"; and the gender."""
    parts = _without_asides(parts)
    words, gender = [], ""
    for i, part in enumerate(parts):
        is_possessive = i > 1 and fold(parts[i - 1]) == "'" and part in "sS"
        if (is_word(part) or part in "+#") and not is_possessive:
            words.append(part)
    is_initial = len(parts) > 1 and parts[1] in ".-&"  # "A. Marsh"
    if len(words) > 1 and fold(words[0]) in _ARTICLES and not is_initial:
        del words[0]
    while len(words) > 1 and fold(words[0]) in _TITLES:
        gender = _GENDERS.get(fold(words.pop(0)), gender)
    return words, gender


def _without_asides(parts: Sequence[str]) -> list[str]:
    """As in "Ada Marsh (born 1950), who left". Brackets that tell things apart stay: "Ltd (UK)"."""
    kept = list(parts)
    if "(" in kept[1:]:
        start = kept.index("(", 1)
        end = kept.index(")", start) + 1 if ")" in kept[start:] else len(kept)
        inside = [part for part in kept[start:end] if is_word(part)]
        if len(inside) > 2 or (inside and abbreviates("".join(inside), kept[:start])):
            del kept[start:end]
    for i in range(1, len(kept) - 1):
        if kept[i] == "," and kept[i - 1].istitle() and kept[i + 1] in _STARTS_ASIDE:
            return kept[:i]
    return kept


def abbreviates(short: str, parts: Sequence[str]) -> bool:
    """Whether most of its capitals are initials of these words, in any order, as in Latin."""
    initials = {fold(part)[0] for part in parts}
    capitals = [fold(char) for char in short if char.isupper()]
    return len(capitals) > 1 and sum(char in initials for char in capitals) > len(capitals) / 2


def name_form(parts: Sequence[str]) -> NameForm:
    words, gender = bare_words(parts)
    letters = [word for word in words if word.isalpha()]
    is_proper = bool(letters) and not (letters[0].islower() or letters[-1].islower())
    if len(words) > 2 and words[0].islower() and words[1] == "of" and not words[2].istitle():
        words, is_proper = [*words[2:], words[0]], False  # "deficiency of C9" is "C9 deficiency"
    return NameForm(tuple(_spelling(word, is_proper) for word in words), gender, is_proper)


def _spelling(word: str, is_proper: bool) -> str:
    """A common noun loses its plural. A name does not, as Mr Roberts is not Robert."""
    if len(word) > 2 and word[-1] == "s" and word[:-1].isupper():  # "NGOs"
        return fold(word[:-1])
    folded = _SHORT_FORMS.get(fold(word), fold(word))
    return folded if is_proper else stem(word_key(folded)) or folded
