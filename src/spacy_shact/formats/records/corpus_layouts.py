"""The layouts that a well-known corpus or program has given its name."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any, NoReturn

from ..base.document import Document
from ..base.options import Options
from . import text_and_offsets
from .record import Record, each
from .span_fields import choose_gold_fields
from .tokens_and_tags import WORD_KEYS, by_document, read_with_spans, words_of


def is_gliner(fields: dict[str, Any]) -> bool:
    return isinstance(fields.get("tokenized_text"), list)


def read_gliner(records: list[Record], options: Options) -> list[Document]:
    keys = choose_gold_fields(records, options, ["ner"] if "ner" in records[0].fields else None)
    options = replace(options, ends="inclusive")
    return by_document(each(records, lambda record: read_with_spans(record, keys, options)))


def is_dygie(fields: dict[str, Any]) -> bool:
    lists = (words for words in map(fields.get, WORD_KEYS) if isinstance(words, list) and words)
    return any(isinstance(words[0], list) for words in lists)


def read_dygie(records: list[Record], options: Options) -> list[Document]:
    """As in SciERC, spans and relations are listed by sentence, count words through the whole
    document, and include their last word."""
    options = replace(options, ends="inclusive")

    def read(record: Record) -> Iterator[Document]:
        for name in (name for name in ("clusters", "events") if any(record.take(name) or [])):
            options.log.skip(f"{name} of a document", record.place)
        by_sentence = record.take(options.source_key or "ner")
        spans = None if by_sentence is None else [*chain(*by_sentence)]
        flat = {"spans": spans, "relations": [*chain(*record.take("relations") or [])]}
        return _read_sentences(record, words_of(record, options), flat, "doc_key", options)

    return each(records, read)


def is_docred(fields: dict[str, Any]) -> bool:
    return fields.get("vertexSet") is not None


def read_docred(records: list[Record], options: Options) -> list[Document]:
    """Each entity lists its mentions, which count the words of their sentence."""
    options = replace(options, ends="exclusive")

    def read(record: Record) -> Iterator[Document]:
        sentences, spans = record.take("sents"), []
        firsts = list(accumulate(map(len, sentences), initial=0))
        for mention in chain(*record.take("vertexSet")):
            start, end = (firsts[mention["sent_id"]] + i for i in mention["pos"])
            used = dict.fromkeys(["pos", "sent_id", "global_pos", "name", "index"])
            spans.append({**mention, **used, "start": start, "end": end})
        for relation in record.take("labels") or []:
            reason = "relation between entities, which does not say between which of their mentions"
            options.log.skip(reason, record.place, str(relation.get("r", "")))
        return _read_sentences(record, sentences, {"spans": spans}, "title", options)

    return each(records, read)


def _read_sentences(
    record: Record, sentences: list[Any], flat: dict[str, Any], id_key: str, options: Options
) -> Iterator[Document]:
    """flat: the spans and relations, which count words through all the sentences."""
    whole = replace(record, fields=record.fields | flat | {"tokenized_text": [*chain(*sentences)]})
    for _, document in read_with_spans(whole, ["spans"], replace(options, text_key=None)):
        tokens, firsts = document.tokens or [], accumulate(map(len, sentences), initial=0)
        document.sentence_starts = [tokens[i][0] for i in firsts if i < len(tokens)]
        document.id = record.id(record.take(id_key))
        yield document


def is_ubiai(fields: dict[str, Any]) -> bool:
    spans = fields.get("tokens")
    has_keys = isinstance(fields.get("document"), str) and isinstance(spans, list)
    return has_keys and all(isinstance(s, dict) and "entityLabel" in s for s in spans or [])


def read_ubiai(records: list[Record], options: Options) -> list[Document]:
    """The spans are under "tokens", and a relation names each of its ends by the first token."""

    def with_ids(record: Record) -> list[Record]:
        spans = record.fields.get("tokens") or []
        firsts = [span.get("token_start") for span in spans]
        shared = {first for first, n in Counter(firsts).items() if n > 1}  # which name no span
        named = [
            {**span, "id": "" if first in shared else first, "token_start": None, "token_end": None}
            for span, first in zip(spans, firsts, strict=True)
        ]
        return [replace(record, fields={**record.fields, "tokens": named})]

    return text_and_offsets.read(each(records, with_ids), replace(options, source_key="tokens"))


def is_tacred(fields: dict[str, Any]) -> bool:
    return {"subj_start", "obj_start"} <= fields.keys()


def refuse_tacred(records: list[Record], options: Options) -> NoReturn:
    raise records[0].not_understood(
        "this is TACRED's layout, which marks one pair of mentions on each record. A model would "
        "learn that a sentence's other mentions are none",
        "Use a corpus that marks all of them",
    )
