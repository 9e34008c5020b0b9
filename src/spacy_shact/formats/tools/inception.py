"""What INCEpTION's and WebAnno's formats share: layers, annotators' files, project exports."""

import json
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from ..base.document import Authorship, Document, LayerSpan
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import RawMention, is_id_name
from ..base.options import Options
from ..base.skip_log import SkipLog

_BUILT_IN = re.compile(r"(de\.tudarmstadt\.ukp|org\.dkpro|uima)\.")
_ENTITY_LAYER = re.compile(r".*(entit|mention|\bner?\b)", re.IGNORECASE)
_LABEL_FEATURE = re.compile(r".*\.(value|label|(entity_?)?type|entity|class|tag)", re.IGNORECASE)


def is_span_layer(layer: str) -> bool:
    """Parts of speech, lemmas and the like are spans to INCEpTION, but not to us."""
    return layer.endswith((".NamedEntity", ".Chunk")) or not _BUILT_IN.match(layer)


def describes_project(name: PurePosixPath) -> bool:
    return bool(re.fullmatch(r"exportedproject.*\.json", name.name))


def annotators_files(
    project: InputFile, names: Sequence[PurePosixPath], log: SkipLog, *, wants_all: bool
) -> dict[PurePosixPath, bool]:
    """RETURNS the files of a project export to read, and whether each is known to be finished."""
    kinds = {name: name.parent.parent.name for name in names}
    names = [n for n in names if kinds[n] in ("annotation", "curation") and n.stem != "INITIAL_CAS"]
    if not names:
        raise BrokenFile(
            project.place,
            "this INCEpTION project has no annotations that other programs can read. Export it "
            "with WebAnno TSV 3 or UIMA CAS XMI as its secondary format.",
        )
    try:
        facts = json.loads(project.text)
        states = {
            (d["name"], d["user"]): d.get("state") for d in facts.get("annotation_documents", [])
        }
        states |= {(d["name"], None): d.get("state") for d in facts.get("source_documents", [])}
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise BrokenFile(project.place, "the file is damaged. Export the project again.") from None
    files = {}
    for name in names:
        state = states.get((name.parent.name, name.stem if kinds[name] == "annotation" else None))
        is_finished = state == ("FINISHED" if kinds[name] == "annotation" else "CURATION_FINISHED")
        if is_finished or state is None or wants_all:
            files[name] = is_finished
        else:
            log.lose("document that is not finished (--unfinished reads it)", name, str(state))
    return files


def layered_document(
    text: str, spans: list[LayerSpan], source: InputFile, title: str | None = None
) -> Document:
    """In a project export, a file is named for its annotator, and its folder for the text."""
    parts = source.name.parts
    kinds = [i for i, part in enumerate(parts[:-2]) if part in ("annotation", "curation")]
    if kinds:
        is_curated = parts[kinds[-1]] == "curation"
        id, work = parts[kinds[-1] + 1], Authorship(text, source.name.stem, "INCEpTION", is_curated)
    else:
        id, work = title or str(source.name), Authorship(text, source.place, "INCEpTION")
    document = Document(text, [], source.place, id, provenance=work, layered=spans)
    document.origin, document.is_confirmed = "INCEpTION's export", source.is_finished
    return document


def choose_layers(documents: Sequence[Document], options: Options) -> None:
    """Take all documents' labels from the same layer and feature. Its others are attributes."""
    used: dict[str, str] = {}  # where each "Layer.feature" first has what could be a label
    for span in (span for document in documents for span in document.layered):
        for feature in (feature for feature in span.features if _labels(span, feature)):
            used.setdefault(f"{_short(span.layer)}.{feature}", span.place)
    names = list(used) if options.reads_only_texts or not used else options.source_keys or [""]
    chosen: dict[str, list[str]] = {}
    for name in names:
        layer, _, feature = _find_key(name, used).partition(".")
        chosen.setdefault(layer, []).append(feature)
    for key in (key for key in used if key.partition(".")[0] not in chosen):
        options.log.lose("layer that is not read (see --source-key)", used[key], key)
    for document in documents:
        for span in (s for s in document.layered if _short(s.layer) in chosen or not used):
            features = chosen.get(_short(span.layer), [])
            for name in (name for name in span.features if name not in features):
                span.details.set_field(name, "|".join(span.features[name]))
            if not (labels := [label for name in features for label in _labels(span, name)]):
                options.log.lose("span without a label", span.place)
            for label in labels:
                mention = RawMention(label, (span.extent,), span.place, None, span.details)
                document.mentions.append(mention)


def relation_label(layer: str, values: Iterable[str]) -> str:
    """values: of its features. The first that is no flag is taken, or else the layer's name."""
    return next(filter(_is_label, values), _short(layer))


def _short(layer: str) -> str:
    return layer.rpartition(".")[2]


def _labels(span: LayerSpan, feature: str) -> list[str]:
    return list(filter(_is_label, span.features.get(feature, [])))


def _is_label(value: str) -> bool:
    return value.lower() not in ("", "true", "false")


def _find_key(name: str, used: dict[str, str]) -> str:
    """name: of a layer, a feature or both, or "" to take what is evidently meant."""
    if name in used:
        return name
    keys = [
        key
        for key in used
        if name in ("", *key.split(".")) or name.endswith((f".{key}", f".{key.partition('.')[0]}"))
    ]
    keys = [key for key in keys if _ENTITY_LAYER.match(key)] or keys
    if len({key.partition(".")[0] for key in keys}) == 1:
        keys = [key for key in keys if not is_id_name(key.partition(".")[2])] or keys
        keys = [key for key in keys if _LABEL_FEATURE.fullmatch(key)] or keys
    if len(keys) != 1:
        raise BrokenFile(
            next(iter(used.values())),
            "cannot tell which layer and feature hold the labels. Choose among "
            f"{sorted(keys or used)[:20]} with --source-key.",
        )
    return keys[0]
