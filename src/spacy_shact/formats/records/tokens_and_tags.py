"""Records with a list of words, and spans that count words or a tag for each, as in Hugging Face
datasets and research code."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain
from typing import Any, NamedTuple

from ..base import bio_tags
from ..base.document import Document, check_size, from_words, join, locate
from ..base.input_file import BrokenFile
from ..base.mention import Details, RawMention
from ..base.offset_units import matches_quote
from ..base.options import Options
from . import text_and_offsets
from .record import DOCUMENT_KEYS, Record, each
from .relation_fields import add_names, read_relations, related_mentions, relation_ends
from .span_fields import SPAN_KEYS, choose_gold_fields, looks_like_spans, parse_span, read_spans

WORD_KEYS = ["tokenized_text", "tokens", "words", "sentence", "sentences"]
TAG_KEYS = [
    *("ner_tags", "tags", "ner", "labels", "ner_labels"),
    *("label", "tag", "bio_tags", "entities"),
]


class _Tagged(NamedTuple):
    record: Record
    layers: list[list[str]]  # for each key, a tag for each word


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
    errors: dict[str, BrokenFile] = {}  # by place
    rows = each(records, lambda record: _tagged(record, keys, options, errors))
    for layer, key in enumerate(keys):
        _check_layer(rows, layer, key, errors)
    bio_tags.skip_broken(list(errors.values()), len(records), options.log)

    found = []
    for record, layers in (row for row in rows if row.record.place not in errors):
        mentions = [m for tags in layers for m in bio_tags.tagged_mentions(tags, record.place)]
        found.append((record, sorted(mentions, key=lambda mention: mention.start)))
    _relate(found, options)
    return [(r, _sentence(r, words_of(r, options), mentions)) for r, mentions in found]


def _tagged(
    record: Record, keys: list[str], options: Options, errors: dict[str, BrokenFile]
) -> Iterator[_Tagged]:
    n_words, layers = len(words_of(record, options)), [record.take(key) or [] for key in keys]
    # Hugging Face hides the tags of a test set behind -1.
    if n_words and all(tag in (-1, None) for tag in layers[0]):
        options.log.skip("text that nobody annotated", record.place)
        return
    try:
        pairs = zip(keys, layers, strict=True)
        named = [_named(tags, n_words, key, record.place, options) for key, tags in pairs]
    except BrokenFile as error:
        errors[record.place] = error
    else:
        yield _Tagged(record, named)


def _named(tags: list[Any], n_words: int, key: str, place: str, options: Options) -> list[str]:
    if len(tags) != n_words:
        cause = f"{key!r} has {len(tags)} tags for {n_words} tokens. Give each token one tag."
        raise BrokenFile(place, cause)
    if options.reads_only_texts:
        return ["O" if str(tag) in ("O", "0") else "B" for tag in tags]
    if all(map(bio_tags.is_number, tags)):
        tags = [bio_tags.name_tag(tag, options.tag_names, repr(key), place) for tag in tags]
    return ["" if tag is None else tag.strip() for tag in tags]


def _check_layer(rows: list[_Tagged], layer: int, key: str, errors: dict[str, BrokenFile]) -> None:
    """Spell a word such as OTHER as O, and note the records with what is no tag."""
    counts = Counter(tag for row in rows for tag in row.layers[layer])
    if alias := bio_tags.outside_alias(counts):
        counts["O"] = counts.pop(alias)
        for row in rows:
            row.layers[layer] = ["O" if tag == alias else tag for tag in row.layers[layer]]
    is_bare = bio_tags.is_bare(counts)
    broken = {tag for tag in counts if not tag or not (is_bare or bio_tags.is_valid(tag))}
    for record, layers in rows:
        if found := [tag for tag in layers[layer] if tag in broken]:
            errors.setdefault(record.place, bio_tags.not_a_tag(found[0], repr(key), record.place))


def _relate(rows: list[tuple[Record, list[RawMention]]], options: Options) -> None:
    """A number in a relation counts the spans from the left, unless any is too high for that."""
    counts_spans = not any(
        isinstance(end, str) and end.isdecimal() and int(end) >= len(mentions)
        for record, mentions in rows
        for end in relation_ends(record)
    )
    for record, mentions in rows:
        named: dict[Any, Details] = {}
        for index, mention in enumerate(mentions):
            add_names(named, mention, index if counts_spans else None)
        read_relations(record, named, options.log)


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


def read_sentences(
    record: Record, sentences: list[Any], spans: list | None, relations: list, options: Options
) -> Iterator[Document]:
    """For a record with several lists of words. spans: they count words through all of them."""
    flat = {"tokenized_text": [*chain(*sentences)], "spans": spans, "relations": relations}
    whole = replace(record, fields={**record.fields, **flat})
    for _, document in read_with_spans(whole, ["spans"], replace(options, text_key=None)):
        tokens, firsts = document.tokens or [], accumulate(map(len, sentences), initial=0)
        document.sentence_starts = [tokens[i][0] for i in firsts if i < len(tokens)]
        yield document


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
        return {**item, "index": None, "fragments": [(i, i + 1) for i in sorted(item["index"])]}
    if isinstance(item, dict) and "token_start" in item:  # Prodigy's, end included
        ends = {"start": item["token_start"], "end": item["token_end"] + 1}
        return {**item, **ends, "token_start": None, "token_end": None}
    return item
