"""Slicing a DocBin without building its Docs, which would take as long as tokenising them."""

import struct
from typing import Any

import numpy
import srsly
from spacy.strings import get_string_id
from spacy.tokens import DocBin

_PER_DOC = ("tokens", "spaces", "cats", "flags", "span_groups", "user_data")
_SPAN_STRINGS = struct.Struct(">QQQ")  # a saved span begins with its id, kb_id and label


class DocBinSlicer:
    def __init__(self, docbin: DocBin) -> None:
        self._whole = docbin
        self._strings = {get_string_id(string): string for string in docbin.strings}

    def to_bytes(self, docs: slice) -> bytes:
        """Only the strings of these Docs go along: a reader adds them all to its vocab."""
        part = DocBin(store_user_data=True)
        part.attrs = self._whole.attrs
        for column in _PER_DOC:
            setattr(part, column, getattr(self._whole, column)[docs])
        keys = set(numpy.unique(numpy.vstack(part.tokens)).tolist())
        for group in _unpack([group for groups in _unpack(part.span_groups) for group in groups]):
            for span in group["spans"]:
                keys.update(_SPAN_STRINGS.unpack_from(span))
        part.strings = {self._strings[key] for key in keys if key in self._strings}
        return part.to_bytes()


def _unpack(messages: list[bytes]) -> Any:
    """Read them as one msgpack array: each call to srsly costs more than a Doc's spans do."""
    filled = list(filter(None, messages))
    return srsly.msgpack_loads(struct.pack(">BI", 0xDD, len(filled)) + b"".join(filled))
