"""UIMA CAS XMI and CAS JSON, as INCEpTION exports them, read by dkpro-cassis."""

import io
import warnings
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from ..base.details import Details, relate
from ..base.document import Document, RawMention
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from .inception import is_span_layer, layer_key, layered_document

_SEGMENTS = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type."
_TYPE_SYSTEMS = ["TypeSystem.xml", "typesystem.xml"]


def recognises(source: InputFile) -> bool:
    start = source.data[:2000]
    return b"<xmi:XMI" in start or b'"%TYPES"' in start or b'"%FEATURE_STRUCTURES"' in start


def read(source: InputFile, options: Options) -> Iterator[Document]:
    cas = _load(source)
    layers: dict[str, list[RawMention]] = {}
    segments: dict[str, list[tuple[int, int]]] = {"Token": [], "Sentence": []}
    named: dict[int, Details] = {}
    relations = []
    text, title = cas.sofa_string or "", None
    for annotation in cas.select("uima.tcas.Annotation"):
        kind, extent = annotation.type, (annotation.begin, annotation.end)
        place = f"{source.place} (annotation {annotation.xmiID})"
        features = {f.name: f.rangeType for f in kind.all_features}
        is_inside = None not in extent and 0 <= extent[0] <= extent[1] <= len(text)
        if kind.name.removeprefix(_SEGMENTS) in segments:
            segments[kind.name.removeprefix(_SEGMENTS)] += [extent] * is_inside
        elif "documentTitle" in features:
            title = annotation.documentTitle
        elif "Governor" in features:
            labels = (
                annotation.get(name) for name, held in features.items() if _holds_labels(held)
            )
            label = next((x for x in labels if x and isinstance(x, str)), kind.short_name)
            if ".dependency." not in kind.name:
                relations.append((id(annotation.Governor), id(annotation.Dependent), label, place))
        elif "NamedEntity" in kind.supertype.name or is_span_layer(kind.name):
            if not is_inside:
                options.log.lose("span outside the text", place)
                continue
            layer = kind.supertype if "NamedEntity" in kind.supertype.name else kind
            names = [name for name, values in features.items() if _holds_labels(values)]
            # A layer without features, as other UIMA programs have, is itself the label.
            values = {name: annotation.get(name) for name in names} or {"type": kind.short_name}
            details = named[id(annotation)] = Details()
            for name, held in features.items():
                if name in names or held.name == "uima.cas.Boolean":
                    value = annotation.get(name)
                    parts = getattr(value, "elements", [value]) or []
                    details.set_attribute(name, "|".join(str(x) for x in parts if x is not None))
            for name, value in values.items():
                key = layer_key(layer.name if names else "Annotation", name)
                for label in getattr(value, "elements", [value]) or [None]:
                    mention = RawMention(label or "", (extent,), place, None, details)
                    layers.setdefault(key, []).append(mention)
    for relation in relations:
        relate(named, *relation, options.log)
    document = layered_document(text, layers, source, title)
    document.tokens = sorted(segments["Token"]) or None
    document.sentence_starts = [start for start, _ in segments["Sentence"]]
    yield document


def _holds_labels(kind: Any) -> bool:
    is_subtype = kind.supertype is not None and kind.supertype.name == "uima.cas.String"
    return is_subtype or kind.name in ("uima.cas.String", "uima.cas.StringArray")


def _load(source: InputFile) -> Any:
    cassis = source.library("cassis", "uima", "a UIMA CAS")
    is_json = b"<xmi:XMI" not in source.data[:2000]
    names = [folder / name for folder in source.name.parents for name in _TYPE_SYSTEMS]
    types = next(filter(None, map(source.find, names)), None)
    data, described = source.xml(), types.xml() if types and not is_json else None
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of feature names that the library has to change
            if is_json:
                return cassis.load_cas_from_json(source.text)
            return cassis.load_cas_from_xmi(io.BytesIO(data), _type_system(cassis, described))
    except Exception as error:  # the library raises plain Exceptions too
        cure = "Export it again" if types or is_json else "Put its TypeSystem.xml beside it"
        raise BrokenFile(
            source.place, f"the CAS cannot be read ({error!s:.200}). {cure}."
        ) from None


@lru_cache(maxsize=1)
def _type_system(cassis: Any, data: bytes | None) -> Any:
    return cassis.load_typesystem(io.BytesIO(data)) if data else cassis.load_dkpro_core_typesystem()
