"""What can teach: a pipeline or a term list that reads the raw texts, or texts that have labels.

Each gives Docs with one span group for each of its outputs, in which `attrs["targets"]` has scores.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from spacy.language import Language
from spacy.pipeline import SpanRuler
from spacy.tokens import Doc, DocBin, Span
from spacy.util import filter_spans, minibatch

from ..constants import SURE
from ..convert.read import Data, blank_pipeline, to_docs
from ..errors import ShactError
from ..fingerprint import fingerprint
from ..formats.base.options import ReadOptions
from ..pipeline.load import span_components
from ..pipeline.terms.matches import INNER, UNCAPITALIZED, find_matches
from ..pipeline.terms.term_list import TermList
from ..spans.annotation import Annotation
from ..spans.candidates import kept_scores, record_attrs
from ..spans.discontinuous import MentionKey
from ..spans.gold import results_of
from ..spans.keys import DEFAULT_KEY, ENTS, fragments_key, span_keys
from ..spans.results import given_scores
from ..text.letters import Letters
from ..text.plain_text import PlainText
from ..text.tokenizer import Tokenizer
from ..text.words import Words
from ..training.dev_split import text_key
from .taught_docs import write_docs, write_taught

UNNAMED = "TERM"  # the label of a term that has none
_SHARD_TEXTS = 200
_LOWEST_TARGET = 0.05


class Teacher(Protocol):
    def label(self, texts: list[str]) -> Iterator[Doc | None]:
        """Yield a Doc for each text, or None if the teacher has nothing to say of it."""


class PipelineTeacher:
    def __init__(self, nlp: Language, cache: Path | None) -> None:
        """The results are kept in any `cache` as they come, so that a second call, or one after a
        kill, has the teacher read no text again."""
        self.nlp, self._folder = nlp, cache and cache / fingerprint(nlp.path)[:16]
        for pipe in span_components(nlp):
            pipe.set_candidates = True

    def label(self, texts: list[str]) -> Iterator[Doc]:
        nlp, folder = self.nlp, self._folder
        if len(longest := max(texts, key=len, default="")) > nlp.max_length:
            raise ShactError(
                f"The raw text {longest[:40]!r} has {len(longest):,} characters, and the teacher "
                f"reads at most {nlp.max_length:,}. Split it."
            )
        known = {
            doc.text: doc
            for file in (sorted(folder.glob("*.spacy")) if folder else [])
            for doc in DocBin().from_disk(file).get_docs(nlp.vocab)
        }
        for shard in minibatch(texts, _SHARD_TEXTS):
            if new := [text for text in dict.fromkeys(shard) if text not in known]:
                # Tokenised afresh, as the teacher may have merged tokens.
                docs = [nlp.make_doc(text) for text in new]
                for doc, result in zip(docs, nlp.pipe(new), strict=True):
                    for key in sorted({ENTS, *span_keys([result])}):
                        write_taught(doc, key, _findings(result, key))
                if folder:
                    write_docs(folder / f"{fingerprint(new)[:16]}.spacy", docs)
                known.update(zip(new, docs, strict=True))
            yield from (known[text] for text in shard)


def _findings(doc: Doc, key: str) -> Annotation:
    """The scores are cut at `SURE`, to agree with what the teacher accepted."""
    found, letters = results_of(doc, key), Letters(doc.text)
    scores, spans = dict(found.scores), doc.spans.get(key, doc.ents)
    for span, score in zip(spans, [] if scores else given_scores(spans) or [], strict=False):
        scores[MentionKey(letters.from_chars((span.start_char, span.end_char)), span.label_)] = (
            score
        )
    targets = {m: min(max(float(scores.get(m, 1)), SURE), 1) for m in found.mentions}
    if attrs := record_attrs(doc, key):  # ours also tells of its near misses
        for (cuts, label), score, _ in kept_scores(attrs):
            if score >= _LOWEST_TARGET and len(cuts) == 2:
                near = MentionKey(letters.from_chars(cuts), label)
                targets.setdefault(near, min(score, SURE - 0.01))
    return replace(found, scores=targets, knows_discontinuous=fragments_key(key) in doc.spans)


class TermTeacher:
    """The longest matches of a list. patterns: those of spaCy's that a list cannot hold."""

    def __init__(self, terms: TermList, patterns: list[dict], lang: str) -> None:
        nlp = blank_pipeline(lang)
        self._terms, self._tokenize = terms, Tokenizer(nlp.tokenizer)
        self._ruler = SpanRuler(nlp, validate=True)
        try:
            self._ruler.add_patterns(patterns)
            self._patterned(nlp("A pattern that needs a tagger fails here."))
        except (ValueError, KeyError) as error:
            raise ShactError(
                f"The patterns cannot run on words alone: {error} Put them in a span_ruler of a "
                "pipeline that has what they need, and name that with --teacher."
            ) from error

    def label(self, texts: list[str]) -> Iterator[Doc]:
        docs = list(map(self._tokenize, texts))
        listed = [list(self._listed(doc)) for doc in docs]
        # "apple" is not "Apple". But a list of diseases has capitals too, which texts do not use.
        votes: Counter[str] = Counter()
        for span, _ in (pair for own in listed for pair in own):
            votes[span.label_] += 1 if span.text[0].islower() else -1
        for doc, own in zip(docs, listed, strict=True):
            spans = [x for x, kind in own if kind != UNCAPITALIZED or votes[x.label_] > 0]
            doc.spans[DEFAULT_KEY] = spans = filter_spans([*self._patterned(doc), *spans])
            doc.spans[DEFAULT_KEY].attrs["targets"] = [1.0] * len(spans)
            yield doc

    def _patterned(self, doc: Doc) -> list[Span]:
        return list(self._ruler.match(doc)) if len(self._ruler) else []

    def _listed(self, doc: Doc) -> Iterator[tuple[Span, str]]:
        words = Words.of(doc)
        for start, end, kind, _, labels in find_matches(self._terms, PlainText(words)):
            if kind != INNER:
                tokens = words.tokens[start], words.ends[end - 1]
                yield Span(doc, *tokens, max(labels) or UNNAMED), kind


class LabelledTexts:
    """Whatever `convert` reads."""

    def __init__(
        self, data: Data, reading: ReadOptions, texts: Mapping[str, str], ignored: Iterable[Path]
    ) -> None:
        """texts: by id, for `apply`'s rows, which have none."""
        files = {path.resolve() for path in ignored}
        conversion = to_docs(data, reading, ignored=files, taught_texts=texts)
        self._docs: dict[str, Doc] = {}
        for doc in conversion.docs:
            if conversion.spans_key in doc.spans:
                self._docs.setdefault(text_key(doc.text), doc)
        self.texts = [doc.text for doc in self._docs.values()]
        self.key, self.log = conversion.spans_key, conversion.log

    def label(self, texts: list[str]) -> Iterator[Doc | None]:
        return (self._docs.get(text_key(text)) for text in texts)
