"""What INCEpTION's and WebAnno's formats share: layers, annotators' files, project exports."""

import json
import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from ..base.details import is_id_name
from ..base.document import Document, Provenance, RawMention
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..base.skip_log import SkipLog

_BUILT_IN = re.compile(r"(de\.tudarmstadt\.ukp|org\.dkpro|uima)\.")
_ENTITY_LAYER = re.compile(r".*(entit|mention|\bner?\b)", re.IGNORECASE)
_LABEL_FEATURE = re.compile(r".*\.(value|label|(entity_?)?type|entity|class|tag)", re.IGNORECASE)


def is_span_layer(layer: str) -> bool:
    """Parts of speech, lemmas and the like are spans to INCEpTION, but not to us."""
    return layer.endswith((".NamedEntity", ".Chunk")) or not _BUILT_IN.match(layer)


def layer_key(layer: str, feature: str) -> str:
    return f"{layer.rpartition('.')[2]}.{feature}"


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
        states = {(d["name"], d["user"]): d["state"] for d in facts.get("annotation_documents", [])}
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
            log.lose(
                "document that is not marked as finished (--unfinished reads it)", name, str(state)
            )
    return files


def layered_document(
    text: str, layers: dict[str, list[RawMention]], source: InputFile, title: str | None = None
) -> Document:
    """In a project export, a file is named for its annotator, and its folder for the text."""
    parts = source.name.parts
    kinds = [i for i, part in enumerate(parts[:-2]) if part in ("annotation", "curation")]
    if kinds:
        is_curated = parts[kinds[-1]] == "curation"
        id, work = parts[kinds[-1] + 1], Provenance(text, source.name.stem, "INCEpTION", is_curated)
    else:
        id, work = title or str(source.name), Provenance(text, source.place, "INCEpTION")
    document = Document(text, [], source.place, id, provenance=work, layers=layers)
    document.origin, document.is_confirmed = "INCEpTION's export", source.is_finished
    return document


def choose_layers(documents: Sequence[Document], options: Options) -> None:
    """Take all documents' labels from the same layer and feature. Its others are attributes."""
    layered = [document for document in documents if document.layers is not None]
    used: dict[str, str] = {}
    for document in layered:
        for key, mentions in (document.layers or {}).items():
            if any(mention.label for mention in mentions):
                used.setdefault(key, document.place)
    names = (options.source_keys or [""]) if used else []
    if options.reads_only_texts:
        names = list(used)
    chosen = [_find_key(name, list(used), layered[0].place) for name in names]
    for key, place in used.items():
        if key.partition(".")[0] not in {name.partition(".")[0] for name in chosen}:
            options.log.lose("layer that is not read (see --source-key)", place, key)
    for document in layered:
        layers, document.layers = document.layers or {}, None
        document.mentions = _labelled(
            [m for k in chosen or layers for m in layers.get(k, [])], options.log
        )
        features = {key.partition(".")[2] for key in chosen}
        for details in (mention.details for mention in document.mentions):
            given, details.attributes = details.attributes, {}
            for name in (name for name in given if name not in features):
                details.set_field(name, given[name])


def _find_key(name: str, used: list[str], place: str) -> str:
    """name: of a layer, a feature or both, or "" to take what is evidently meant."""
    keys = [
        key
        for key in used
        if name in ("", key, *key.split("."))
        or name.endswith((f".{key}", f".{key.partition('.')[0]}"))
    ]
    keys = [key for key in keys if _ENTITY_LAYER.match(key)] or keys
    if len({key.partition(".")[0] for key in keys}) == 1:
        keys = [key for key in keys if not is_id_name(key.partition(".")[2])] or keys
        keys = [key for key in keys if _LABEL_FEATURE.fullmatch(key)] or keys
    if len(keys) != 1:
        raise BrokenFile(
            place,
            "cannot tell which layer and feature hold the labels. Choose among "
            f"{sorted(keys or used)[:20]} with --source-key.",
        )
    return keys[0]


def _labelled(mentions: list[RawMention], log: SkipLog) -> list[RawMention]:
    for mention in mentions:
        if not mention.label:
            log.lose("span without a label", mention.place)
    return [mention for mention in mentions if mention.label]
