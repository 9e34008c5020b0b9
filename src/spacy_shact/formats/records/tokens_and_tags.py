"""Records with a list of words, and spans that count words or a tag for each, as in Hugging Face
datasets and research code."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, NamedTuple

from ..base.bio_tags import TagColumn, read_each
from ..base.document import Document, from_words, join, locate
from ..base.input_file import BrokenFile
from ..base.mention import RawMention
from ..base.offset_units import matches_quote
from ..base.options import Options
from . import text_and_offsets
from .record import DOCUMENT_KEYS, Record, each
from .relation_fields import read_relations, related_mentions, relation_ends
from .span_fields import SPAN_KEYS, choose_gold_fields, looks_like_spans, parse_span, read_spans

WORD_KEYS = ["tokenized_text", "tokens", "words", "sentence", "sentences"]
TAG_KEYS = [
    *("ner_tags", "tags", "ner", "labels", "ner_labels"),
    *("label", "tag", "bio_tags", "entities"),
]


def signature(fields: dict[str, Any]) -> str | None:
    lists = (key for key in WORD_KEYS if isinstance(fields.get(key), list))
    return next((key for key in lists if all(isinstance(w, str) for w in fields[key][:1])), None)


def read(records: list[Record], options: Options) -> list[Document]:
    tag_keys = _tag_keys(records, options)
    if tag_keys:
        rows = _read_tags(records, tag_keys, options)
    else:
        keys = choose_gold_fields(records, options)
        if not keys:
            cause = "the record has no list of spans or of tags"
            raise records[0].not_understood(cause, "Name the one with the gold with --source-key")
        if options.format is None and _counts_characters(records, keys, options):
            return text_and_offsets.read(records, replace(options, source_key=",".join(keys)))
        rows = each(records, lambda record: read_with_spans(record, keys, options))
    return by_document(rows)


def by_document(rows: Sequence[tuple[Record, Document]]) -> list[Document]:
    """Rows that name the same document are its sentences."""
    parts: dict[Any, list[Document]] = {}
    for i, (record, sentence) in enumerate(rows):
        name = record.take_id("doc", *DOCUMENT_KEYS)
        if name is not None:
            sentence.id = name
        parts.setdefault((i,) if name is None else name, []).append(sentence)
    return [join(sentences, sentences[0].id) for sentences in parts.values()]


def words_of(record: Record, options: Options) -> list[str]:
    keys = [options.text_key, *WORD_KEYS] if options.text_key else WORD_KEYS
    words = record.take(*(key for key in keys if isinstance(record.fields.get(key), list)))
    if words is None:
        cause = "the record has no list of tokens"
        raise record.not_understood(cause, "Name the key that has one with --text-key")
    return words


def _sentence(record: Record, words: list[str], mentions: list[RawMention]) -> Document:
    """mentions: in words."""
    place = record.place
    for word in words:
        if not isinstance(word, str) or not word:
            raise BrokenFile(place, f"{word!r:.40} is not a token. Write each as a string of text.")
    for start, end in (fragment for mention in mentions for fragment in mention.fragments):
        if not 0 <= start < end <= len(words):
            raise BrokenFile(
                place,
                f"the span {start}-{end} is empty or outside the record's {len(words)} tokens. "
                "Offsets count tokens from 0, and the end is exclusive. If it is inclusive, pass "
                "--ends inclusive; for character offsets, pass --format prodigy.",
            )
    text = record.fields.get("text")
    sentence = from_words(words, mentions, place, record.id(), text if type(text) is str else None)
    if sentence.has_spaces:
        record.take("text")
    return sentence


def _tag_keys(records: list[Record], options: Options) -> list[str]:
    """RETURNS none if the gold is a list of spans."""
    filled = {key: value for r in records for key, value in r.fields.items() if value}
    flat = [k for k, v in filled.items() if isinstance(v, list) and not looks_like_spans(v)]
    if chosen := list(options.columns) or options.source_keys:
        if options.columns and (missing := [key for key in chosen if key not in flat]):
            cause = f"--columns names {missing[0]!r}, but the lists are {flat}."
            raise BrokenFile(records[0].place, cause)
        return chosen if all(key in flat for key in chosen) else []
    if any(looks_like_spans(filled.get(key)) for key in SPAN_KEYS):
        return []
    is_entities = [key for key in TAG_KEYS if key in flat and _fits_words(records, key, options)]
    keys = is_entities[:1] or [key for key in ["chunk_tags"] if key in flat]
    keys += [key for key in ["nested_ner_tags"] if key in flat]
    for key in flat:
        if keys and key not in keys and key.endswith(("ner_tags", "entities", "labels")):
            options.log.lose("further tags (--source-key reads them)", records[0].place, repr(key))
    return keys


def _fits_words(records: list[Record], key: str, options: Options) -> bool:
    """A key such as "labels" may also hold a sentence's classes."""
    return key == "ner_tags" or any(
        isinstance(tags := record.fields.get(key), list)
        and len(tags) == len(words_of(record, options)) > 0
        for record in records
    )


def _read_tags(
    records: list[Record], keys: list[str], options: Options
) -> list[tuple[Record, Document]]:
    if len(keys) > 1 and options.tag_names and not (options.columns or options.source_keys):
        options.log.note("file whose tag lists all take the names of --tag-names", records[0].place)
    rows = each(records, lambda record: _cells(record, keys, options))
    columns = [
        TagColumn(chain(*(layers[i] for _, layers in rows)), repr(key), options.tag_names)
        for i, key in enumerate(keys)
    ]

    def read_row(row: tuple[Record, list[list[str]]]) -> tuple[Record, list[RawMention]]:
        (record, layers), mentions = row, []
        places = [record.place] * len(words_of(record, options))
        for column, tags in zip(columns, layers, strict=True):
            if len(tags) != len(places):
                cause = f"{column.name} has {len(tags)} tags for {len(places)} tokens."
                raise BrokenFile(record.place, f"{cause} Give each token one tag.")
            mentions += column.mentions(tags, places)
        return record, sorted(mentions, key=lambda mention: mention.start)

    found = list(filter(None, read_each(rows, read_row, options.log)))
    _relate(found, options)
    return [(r, _sentence(r, words_of(r, options), mentions)) for r, mentions in found]


def _cells(
    record: Record, keys: list[str], options: Options
) -> Iterator[tuple[Record, list[list[str]]]]:
    """Yield the record with its tags under each key, as text, unless nobody annotated it."""

    def as_text(tag: Any) -> str:
        if options.reads_only_texts:  # which needs no names for numbers
            return "O" if str(tag) in ("O", "0") else "B"
        return f"{tag:g}" if isinstance(tag, int | float) else (tag or "").strip()

    layers = [record.take(key) or [] for key in keys]
    # Hugging Face hides the tags of a test set behind -1.
    if words_of(record, options) and all(tag in (-1, None) for tag in layers[0]):
        options.log.skip("text that nobody annotated", record.place)
    else:
        yield record, [[*map(as_text, tags)] for tags in layers]


def _relate(rows: list[tuple[Record, list[RawMention]]], options: Options) -> None:
    """A number in a relation counts the spans from the left, unless any is too high for that."""
    counts_spans = not any(
        isinstance(end, str) and end.isdecimal() and int(end) >= len(mentions)
        for record, mentions in rows
        for end in relation_ends(record)
    )
    for record, mentions in rows:
        with_ids = ((i if counts_spans else None, m) for i, m in enumerate(mentions))
        read_relations(record, with_ids, options.log)


class _Reading(NamedTuple):
    """What a span's offsets could count."""

    words: bool
    characters: bool
    is_same: bool  # either way


def _counts_characters(records: list[Record], keys: list[str], options: Options) -> bool:
    """With both a text and its words, the offsets could count either."""
    if not any(isinstance(record.fields.get("text"), str) for record in records):
        return False
    readings = each(records, lambda record: _readings(record, keys, options))
    as_words, as_chars = all(r.words for r in readings), all(r.characters for r in readings)
    if as_words and as_chars and not all(reading.is_same for reading in readings):
        raise BrokenFile(
            records[0].place,
            "the offsets could count tokens or characters. Pass --format tokens for the first, "
            "or --format prodigy for the second.",
        )
    return as_chars and not as_words


def _readings(record: Record, keys: list[str], options: Options) -> Iterator[_Reading]:
    record = Record(record.fields, record.source, record.position)  # nothing is taken yet
    text, words = record.fields.get("text"), words_of(record, options)
    tokens = (locate(words, text) if isinstance(text, str) else None) or []
    starts, ends = {start for start, _ in tokens}, {end for _, end in tokens}
    for item in read_spans(record, keys) or []:
        if isinstance(item, dict) and item.keys() & {"token_start", "index"}:
            continue  # which say that they count words
        for m in parse_span(item, record):
            as_words = 0 <= m.start < m.end <= len(words)
            as_chars = m.start in starts and m.end in ends
            if not (as_words and as_chars):
                yield _Reading(as_words, as_chars, False)
                continue
            of_words = (tokens[m.start][0], tokens[m.end - 1][1])
            if m.quote is not None:
                as_words = matches_quote(str(text), (of_words,), m.quote)
                as_chars = matches_quote(str(text), m.fragments, m.quote)
            yield _Reading(as_words, as_chars, of_words == (m.start, m.end))


def read_with_spans(
    record: Record, keys: list[str], options: Options
) -> Iterator[tuple[Record, Document]]:
    items = read_spans(record, keys)
    if items is None:
        options.log.skip("text that nobody annotated", record.place)
        return
    words = words_of(record, options)
    mentions = related_mentions(record, [*map(_as_extents, items)], options.log)
    if options.ends == "inclusive" or (options.ends is None and _quotes_last_word(mentions, words)):
        mentions = [mention.with_last() for mention in mentions]
    yield record, _sentence(record, words, mentions)


def _quotes_last_word(mentions: list[RawMention], words: list[str]) -> bool:
    def is_quoted_with_last(mention: RawMention) -> bool:
        quote = "".join((mention.quote or "").split())
        return mention.end < len(words) and quote == "".join(words[mention.start : mention.end + 1])

    return all(map(is_quoted_with_last, mentions))


def _as_extents(item: Any) -> Any:
    if isinstance(item, dict) and isinstance(item.get("index"), list):  # W2NER lists every word
        return {**item, "index": None, "fragments": [(i, i + 1) for i in sorted(item["index"])]}
    if isinstance(item, dict) and "token_start" in item:  # Prodigy's, end included
        ends = {"start": item["token_start"], "end": item["token_end"] + 1}
        return {**item, **ends, "token_start": None, "token_end": None}
    return item
