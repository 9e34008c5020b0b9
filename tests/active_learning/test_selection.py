import random
from itertools import islice

import numpy
import spacy

from spacy_shact.active_learning.selection import Chooser, Profile

make_doc = spacy.blank("en")


def profile(marked):
    """A word with a star is in doubt."""
    doubts = numpy.array([word.startswith("*") for word in marked.split()], "float32")
    return Profile.of_words(make_doc(marked.replace("*", "")), doubts)


def order(texts, annotated=()):
    chooser = Chooser()
    for text in annotated:
        chooser.note_annotated(profile(text))
    return [choice.index for choice in chooser.choose([profile(text) for text in texts])]


def test_doubt_counts_for_each_word_to_be_read():
    long = "*Brell " + " ".join(f"{a}{b}" for a in "bcdfg" for b in "aeiou")
    assert order(["it rained all day", long, "*Orrin left the town"]) == [2, 1, 0]


def test_one_doubt_is_not_asked_about_twice():
    texts = ["*Orrin left town", "we met *Orrin", "a letter from old *Brell came"]
    assert order(texts)[:2] == [0, 2]
    assert order(texts, annotated=["Orrin sang", "Orrin slept", "ask Orrin"])[0] == 2


def test_near_copies_come_last():
    letter = "*Orrin *Vale of *Leeds owes the bank {} pounds , and must pay them by the end of {}"
    texts = [letter.format(*fill) for fill in [(5, "May"), (70, "May"), (5, "June")]]
    assert order([*texts, "it rained", "nobody came to see us"])[1:3] == [4, 3]


def test_the_queue_chooses_as_a_search_of_all_texts_would():
    rng = random.Random(0)
    words = [f"{'*' * (i % 3 == 0)}{letter}x" for i, letter in enumerate("abcdefghijklmno")]
    pool = [profile(" ".join(rng.choices(words, k=rng.randint(1, 9)))) for _ in range(40)]
    slow, left, expected = Chooser(), list(range(40)), []
    in_pool = slow._texts_with.copy()
    in_pool.update(word for text in pool for word in text.words.tolist())
    for _ in range(25):
        expected.append(max(left, key=lambda i: slow._value(pool[i], in_pool)))
        left.remove(expected[-1])
        slow.note_annotated(pool[expected[-1]])
    assert [choice.index for choice in islice(Chooser().choose(pool), 25)] == expected


def test_the_reason_names_the_greatest_doubt():
    doc = make_doc("Ada left New York")
    doc.spans["shact_candidates"] = []
    doc.spans["shact_candidates"].attrs = {
        **{"format_version": 1, "distances": None, "scored": [0, 1, 2], "labels": ["PER", "LOC"]},
        **{"start_chars": [0, 4, 9], "end_chars": [3, 8, 17]},
        "label_scores": [[0, 0, 0.9, True], [1, 0, 0.3, False], [2, 1, 0.55, True]],
    }
    (choice,) = Chooser().choose([Profile.of_prediction(doc, "shact")])
    assert choice.why == 'Unsure whether "New York" is LOC (0.55), and of 1 more span. 4 new words.'
