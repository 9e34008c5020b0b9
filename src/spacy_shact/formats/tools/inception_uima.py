"""UIMA CAS XMI and CAS JSON, as INCEpTION exports them, read by dkpro-cassis."""

import io
import warnings
from collections.abc import Iterator
from functools import lru_cache
from itertools import chain
from typing import Any

from ..base.document import Document, LayerSpan
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import relate
from ..base.options import Options
from .inception import is_span_layer, layered_document, relation_label

_SEGMENTS = "de.tudarmstadt.ukp.dkpro.core.api.segmentation.type."
_METADATA = "de.tudarmstadt.ukp.dkpro.core.api.metadata."
_TYPE_SYSTEMS = ["TypeSystem.xml", "typesystem.xml"]


def recognises(source: InputFile) -> bool:
    start = source.data[:2000]
    return b"<xmi:XMI" in start or b'"%TYPES"' in start or b'"%FEATURE_STRUCTURES"' in start


def read(source: InputFile, options: Options) -> Iterator[Document]:
    cas = _load(source)
    segments: dict[str, list[tuple[int, int]]] = {"Token": [], "Sentence": []}
    spans: dict[int, LayerSpan] = {}
    text, title, relations = cas.sofa_string or "", None, []
    for annotation in cas.select("uima.tcas.Annotation"):
        kind, extent = annotation.type, (annotation.begin, annotation.end)
        place = f"{source.place} (annotation {annotation.xmiID})"
        is_inside = None not in extent and 0 <= extent[0] <= extent[1] <= len(text)
        layer = kind.supertype.name if "NamedEntity" in kind.supertype.name else kind.name
        if layer.removeprefix(_SEGMENTS) in segments:
            if is_inside:
                segments[layer.removeprefix(_SEGMENTS)].append(extent)
        elif kind.get_feature("documentTitle"):
            title = annotation.documentTitle
        elif not is_span_layer(layer):
            if not layer.startswith(("uima.", _SEGMENTS + "Paragraph", _METADATA)):
                options.log.not_read("layer", [kind.short_name], place)
        elif kind.get_feature("Governor"):
            label = relation_label(layer, chain(*_features(annotation).values()))
            relations.append((id(annotation.Governor), id(annotation.Dependent), label, place))
        elif not is_inside:
            options.log.lose("span outside the text", place)
        elif any(_is_text(feature.rangeType) for feature in kind.all_features):
            spans[id(annotation)] = LayerSpan(layer, extent, place, _features(annotation))
            options.log.not_read("feature", _other_features(annotation), place)
        else:  # a layer without labels, as other UIMA programs have, is itself the label
            features = {**_features(annotation), "type": [kind.short_name]}
            spans[id(annotation)] = LayerSpan("Annotation", extent, place, features)
    named = {name: span.details for name, span in spans.items()}
    for relation in relations:
        relate(named, *relation, options.log)
    document = layered_document(text, list(spans.values()), source, title)
    document.tokens = sorted(segments["Token"]) or None
    document.sentence_starts = [start for start, _ in segments["Sentence"]]
    yield document


def _features(annotation: Any) -> dict[str, list[str]]:
    features = {}
    for feature in annotation.type.all_features:
        if _is_text(feature.rangeType) or feature.rangeType.name == "uima.cas.Boolean":
            value = annotation.get(feature.name)
            values = getattr(value, "elements", [value]) or []
            features[feature.name] = [str(item) for item in values if item is not None]
    return features


def _other_features(annotation: Any) -> Iterator[str]:
    """Yield the names of those that have a value, but no text or flag: numbers and links."""
    read = {"begin", "end", "sofa", *_features(annotation)}
    for name in (feature.name for feature in annotation.type.all_features):
        value = None if name in read else annotation.get(name)
        if getattr(value, "elements", value):
            yield name


def _is_text(kind: Any) -> bool:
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
