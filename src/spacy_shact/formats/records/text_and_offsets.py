"""Records with a text and spans that no tool has signed, as scripts write them."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..base.document import DISPUTED, Authorship, Document, locate
from ..base.input_file import BrokenFile
from ..base.mention import RawMention
from ..base.offset_units import matches_quote, resolve_ends, resolve_offsets
from ..base.options import Options
from ..base.quotes import place_quotes
from ..base.suggestions import MARK
from .record import DOCUMENT_KEYS, Record, each
from .relation_fields import related_mentions
from .span_fields import choose_gold_fields, read_spans


def read(records: list[Record], options: Options) -> list[Document]:
    keys = choose_gold_fields(records, options)
    if not keys:
        cause = "the record has no list of spans with offsets"
        raise records[0].not_understood(cause, "Name the key that has one with --source-key")
    documents = each(records, lambda record: read_record(record, keys, options))
    return resolve_offsets(resolve_ends(documents, options), options)


def read_record(record: Record, keys: Sequence[str], options: Options) -> Iterator[Document]:
    items = read_spans(record, keys)
    if items is None:
        options.log.skip("text that nobody annotated", record.place)
    else:
        document = text_document(record, items, options)
        document.is_confirmed = False
        yield document


def text_document(record: Record, items: list[Any], options: Options) -> Document:
    """items: the spans. Their offsets are left as the file has them."""
    fields = record.fields
    if (text := record.text(options)) is None:
        text = options.texts.get(str(fields.get("id")))
    if text is None:
        if fields.get(MARK):
            cause = "this is apply's output: a model's results, with no texts."
            cure = "Pass its input as --raw, or run" if options.is_taught else "To correct it, run"
            raise BrokenFile(record.place, f"{cause} {cure} apply with --keep text.")
        key = options.text_key or "text"
        cause = f"the record has no {key!r} that is a string, and no list of 'tokens'"
        raise record.not_understood(cause, "Name the one with the text with --text-key")
    mentions = related_mentions(record, items, options.log, text)
    id = record.id(record.take_id("id", "meta.id", *DOCUMENT_KEYS))
    document = Document(text, mentions, record.place, id, was_in_tool=False)
    if options.is_taught and not fields.get(MARK):  # a language model cannot count characters
        document.mentions = [_by_quote_if_wrong(mention, text) for mention in mentions]
    place_quotes(document, options.log)
    document.mark = fields.get(MARK) or record.meta.get(MARK)
    document.provenance = Authorship(text, record.source.place, is_final=DISPUTED in fields)
    if isinstance(tokens := fields.get("tokens"), list):
        words = [token.get("text") if isinstance(token, dict) else token for token in tokens]
        if words and all(isinstance(word, str) for word in words):
            document.tokens = locate(map(str, words), text)
    if document.tokens:
        record.take("tokens")
    return document


def _by_quote_if_wrong(mention: RawMention, text: str) -> RawMention:
    is_right = not mention.quote or matches_quote(text, mention.fragments, mention.quote)
    return mention if is_right or len(mention.fragments) != 1 else mention.at(())
