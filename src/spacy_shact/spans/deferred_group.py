"""A span group that is only made once someone reads it.

A Doc has twice as many candidates as words, and most programs never look at them. Making their
spans takes longer than all else that the component does outside the network.
"""

from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy
import srsly
from spacy.tokens import Doc, SpanGroup

# How spaCy saves a span.
SAVED_SPAN = numpy.dtype(
    [(name, ">u8") for name in ("id", "kb_id", "label")]
    + [(name, ">i4") for name in ("start", "end", "start_char", "end_char")]
)


def _with_spans(method: Callable) -> Callable:
    @wraps(method)
    def call(group: "DeferredGroup", *arguments: Any) -> Any:
        _make_spans(group)
        return method(group, *arguments)

    return call


class DeferredGroup(SpanGroup):
    """To a reader, a plain SpanGroup of spans without labels. Its attrs are made apart from its
    spans, since our own readers need only those."""

    def __init__(
        self, doc: Doc, name: str, offsets: numpy.ndarray, make_attrs: Callable[[], dict[str, Any]]
    ) -> None:
        """offsets (n_spans, 4): the start and end of each in tokens, and in characters."""
        super().__init__(doc, name=name)
        vars(self).update(offsets=offsets, make_attrs=make_attrs)
        # Not by `doc.spans[name] =`, which would read the group.
        doc.spans.data[name] = self

    def __getattribute__(self, name: str) -> Any:
        if name == "attrs":
            _make_attrs(self)
        elif name not in ("name", "__class__", "__dict__", "__init__"):
            _make_spans(self)
        return super().__getattribute__(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "attrs":
            vars(self).pop("make_attrs", None)
        super().__setattr__(name, value)

    def __len__(self) -> int:
        return len(vars(self)["offsets"]) if "offsets" in vars(self) else super().__len__()

    # Python finds these without `__getattribute__`.
    __iter__ = _with_spans(SpanGroup.__iter__)
    __getitem__ = _with_spans(SpanGroup.__getitem__)
    __setitem__ = _with_spans(SpanGroup.__setitem__)  # type: ignore[attr-defined, index]
    __delitem__ = _with_spans(SpanGroup.__delitem__)  # type: ignore[attr-defined]
    __add__ = _with_spans(SpanGroup.__add__)  # type: ignore[operator]
    __iadd__ = _with_spans(SpanGroup.__iadd__)  # type: ignore[attr-defined]


def _make_attrs(group: DeferredGroup) -> None:
    if make := vars(group).get("make_attrs"):
        group.attrs = make()


def _make_spans(group: DeferredGroup) -> None:
    """From their saved form, which holds even if the Doc has been retokenised since."""
    if (offsets := vars(group).pop("offsets", None)) is None:
        return
    spans, attrs = numpy.zeros(len(offsets), SAVED_SPAN), group.attrs
    spans["start"], spans["end"], spans["start_char"], spans["end_char"] = offsets.T
    saved = {"name": group.name, "attrs": {}, "spans": spans.view(f"V{spans.itemsize}").tolist()}
    SpanGroup.from_bytes(group, srsly.msgpack_dumps(saved))
    group.attrs = attrs
