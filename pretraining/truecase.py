"""Capitals for a corpus that is all in lower case, so that a model learns to read them."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from spacy.lang.en.stop_words import STOP_WORDS

from .readers import LabelledSentence

# MultiCoNER's labels whose mentions are common nouns. All others are names.
_COMMON_NOUNS = {"AnatomicalStructure", "Clothing", "Disease", "Drink", "Food", "MedicalProcedure"}
_COMMON_NOUNS |= {"Medication/Vaccine", "OtherPROD", "Symptom"}


def usual_spellings(cased: Iterable[LabelledSentence]) -> dict[str, str]:
    """RETURNS each word's commonest form inside a sentence, by the word in lower case."""
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for sentence in cased:
        for word in sentence.words[1:]:
            forms[word.lower()][word] += 1
    return {word: counts.most_common(1)[0][0] for word, counts in forms.items()}


def truecase(sentence: LabelledSentence, spellings: dict[str, str]) -> LabelledSentence:
    """Words get their usual spelling. The sentence, and names, are capitalised as titles are."""
    words = [spellings.get(word, word) for word in sentence.words]
    capitalised = {0}
    for start, end, label in sentence.spans:
        if label not in _COMMON_NOUNS:
            capitalised |= {start, *(i for i in range(start, end) if words[i] not in STOP_WORDS)}
    for i in capitalised:
        words[i] = words[i][:1].upper() + words[i][1:]
    return sentence._replace(words=words)
