"""Records with a list of words, and spans that count words or a tag for each, as in Hugging Face
datasets and research code."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ..base import bio_tags
from ..base.document import Document, RawMention, check_size, from_words, join, locate
from ..base.input_file import BrokenFile
from ..base.offset_units import matches_quote
from ..base.options import Options
from . import text_and_offsets
from .record import DOCUMENT_KEYS, Record, each
from .relation_fields import related_mentions
from .span_fields import SPAN_KEYS, choose_gold_fields, looks_like_spans, parse_span, read_spans

WORD_KEYS = ["tokenized_text", "tokens", "words", "sentence", "sentences"]
_ENTITY_TAGS = ["ner_tags", "tags", "ner", "labels", "ner_labels", "label", "tag", "bio_tags"]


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
            raise BrokenFile(
                records[0].place,
                "the record has no list of spans or of tags. Its keys are "
                f"{list(records[0].fields)[:10]}. Name the one with the gold with --source-key.",
            )
        if options.format is None and _counts_characters(records, keys, options):
            return text_and_offsets.read(records, replace(options, source_key=",".join(keys)))
        rows = each(records, lambda record: read_with_spans(record, keys, options))
    return by_document(rows)


def by_document(rows: Sequence[tuple[Record, Document]]) -> list[Document]:
    """Rows that name the same document are its sentences."""
    parts: dict[Any, list[Document]] = {}
    for i, (record, sentence) in enumerate(rows):
        keys = (key for key in DOCUMENT_KEYS if isinstance(record.fields.get(key), str | int))
        name = record.take(*(key for key in keys if record.fields[key] != ""))
        if name is not None:
            sentence.id = name
        parts.setdefault((i,) if name is None else name, []).append(sentence)
    return [join(sentences, sentences[0].id) for sentences in parts.values()]


def words_of(record: Record, options: Options) -> list[str]:
    keys = [options.text_key, *WORD_KEYS] if options.text_key else WORD_KEYS
    words = record.take(*(key for key in keys if isinstance(record.fields.get(key), list)))
    if words is None:
        raise BrokenFile(record.place, f"the record has no list of tokens under any of {keys}.")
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
    if chosen := options.columns or options.source_keys:
        if options.columns and (missing := [key for key in chosen if key not in flat]):
            cause = f"--columns names {missing[0]!r}, but the lists are {flat}."
            raise BrokenFile(records[0].place, cause)
        return chosen if all(key in flat for key in chosen) else []
    if any(looks_like_spans(filled.get(key)) for key in SPAN_KEYS):
        return []
    is_entities = [
        key for key in _ENTITY_TAGS if key in flat and _fits_words(records, key, options)
    ]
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
    rows = each(records, lambda record: _named_tags(record, keys, options))
    for i, key in enumerate(keys):
        counts = Counter(tag for _, layers in rows for tag in layers[i])
        if alias := bio_tags.outside_alias(counts):
            counts["O"] = counts.pop(alias)
            for _, layers in rows:
                layers[i] = ["O" if tag == alias else tag for tag in layers[i]]
        broken = (
            set()
            if bio_tags.is_bare(counts)
            else {tag for tag in counts if not bio_tags.is_valid(tag)}
        )
        for record, layers in rows if broken or "" in counts else []:
            if found := [tag for tag in layers[i] if tag in broken or not tag]:
                raise bio_tags.not_a_tag(found[0], repr(key), record.place)
    return [
        (record, _sentence(record, words_of(record, options), mentions))
        for record, layers in rows
        for mentions in [
            [m for tags in layers for m in bio_tags.tagged_mentions(tags, record.place)]
        ]
    ]


def _named_tags(
    record: Record, keys: list[str], options: Options
) -> Iterator[tuple[Record, list[list[str]]]]:
    n_words, layers = len(words_of(record, options)), [record.take(key) for key in keys]
    # Hugging Face hides the tags of a test set behind -1.
    if not layers[0] and n_words or (layers[0] and all(tag in (-1, None) for tag in layers[0])):
        options.log.skip("text that nobody annotated", record.place)
        return
    if record.take("relations"):
        options.log.skip("relations of a record whose spans are tags", record.place)
    named = []
    for key, tags in zip(keys, layers, strict=True):
        tags = tags or []
        if len(tags) != n_words:
            cause = f"{key!r} has {len(tags)} tags for {n_words} tokens. Give each token one tag."
            raise BrokenFile(record.place, cause)
        if options.reads_only_texts:
            tags = ["O" if str(tag) in ("O", "0") else "B" for tag in tags]
        elif all(map(bio_tags.is_number, tags)):
            tags = [
                bio_tags.name_tag(tag, options.tag_names, repr(key), record.place) for tag in tags
            ]
        named.append([tag.strip() for tag in tags])
    yield record, named


def _counts_characters(records: list[Record], keys: list[str], options: Options) -> bool:
    """With both a text and its words, the offsets could count either."""

    def readings(record: Record) -> Iterator[tuple[bool, bool, bool]]:
        text, words = record.fields.get("text"), words_of(record, options)
        extents = locate(words, text) if isinstance(text, str) else None
        starts, ends = ({extent[i] for extent in extents or []} for i in (0, 1))
        for item in read_spans(record, keys) or []:
            is_named = isinstance(item, dict) and bool(item.keys() & {"token_start", "index"})
            for m in [] if is_named else parse_span(item, replace(record, unread_parts=[])):
                as_words = 0 <= m.start < m.end <= len(words)
                as_chars = m.start in starts and m.end in ends
                meant = (extents[m.start][0], extents[m.end - 1][1]) if extents and as_words else 0
                if as_chars and meant and m.quote is not None:
                    as_words = matches_quote(str(text), (meant,), m.quote)  # type: ignore[arg-type]
                    as_chars = matches_quote(str(text), m.fragments, m.quote)
                yield as_words, as_chars, meant == (m.start, m.end)

    if not any(isinstance(record.fields.get("text"), str) for record in records):
        return False
    found = each(records, readings)
    as_words, as_chars, is_same = (all(reading[i] for reading in found) for i in range(3))
    if as_words and as_chars and not is_same:
        raise BrokenFile(
            records[0].place,
            "the offsets could count tokens or characters. Pass --format tokens for the first, "
            "or --format prodigy for the second.",
        )
    return as_chars and not as_words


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
    document = _sentence(record, words, mentions)
    check_size(document.text, document.mentions, record.place)
    kept = []
    for given, mention in zip(mentions, document.mentions, strict=True):
        if given.quote is None or matches_quote(document.text, mention.fragments, given.quote):
            kept.append(mention)
        else:
            detail = f"{given.quote[:40]!r}, but the tokens are {mention.describe(document.text)}"
            options.log.lose("span that does not match its quoted text", record.place, detail)
    yield record, replace(document, mentions=kept)


def _quotes_last_word(mentions: list[RawMention], words: list[str]) -> bool:
    return all(
        m.quote and m.end < len(words)
        and "".join(m.quote.split()) == "".join(words[m.start : m.end + 1])
        for m in mentions
    )  # fmt: skip


def _as_extents(item: Any) -> Any:
    if isinstance(item, dict) and isinstance(item.get("index"), list):  # W2NER lists every word
        return {**item, "fragments": [(i, i + 1) for i in sorted(item["index"])]}
    if isinstance(item, dict) and "token_start" in item:  # Prodigy's, end included
        return {**item, "start": item["token_start"], "end": item["token_end"] + 1}
    return item
