"""An ontology in OBO format, as a row for each of its terms."""

import io
import re
from typing import Any

from ..base.input_file import BrokenFile, InputFile
from ..base.table import TableRow
from .choose_columns import choose_columns
from .sheet import NamedColumns, Sheet, as_cell

_SCOPES = ["EXACT", "NARROW", "BROAD", "RELATED"]
_HEADINGS = ["name", "namespace", "id", "obsolete", *_SCOPES]
# Only an exact synonym names the same concept.
_USUAL_COLUMNS = {"term": ["name"], "label": ["namespace"], "id": ["id"], "synonyms": ["EXACT"]}
_START = re.compile(r"format-version:|\[Term\]")
_NEEDED = re.compile(
    r"^[ \t]*(\[\w+\]|(?:id|name|namespace|is_obsolete|(?:\w+_)?synonym):.*)", re.M
)
_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*([A-Z]*)')


def recognises(source: InputFile) -> bool:
    return source.suffix == ".obo" or any(map(_START.match, source.head[:20]))


def n_names(source: InputFile) -> int:
    """RETURNS about how many it has, much sooner than it is parsed."""
    return source.text.count("\nname:") + source.text.count("\nsynonym:")


def read(source: InputFile, named: NamedColumns) -> Sheet:
    obonet = source.library("obonet", "obo", "an OBO ontology")
    # Definitions and relations are most of an ontology. obonet wants a blank line between stanzas.
    lines = _NEEDED.findall(source.text.replace("\r", "\n"))
    text = "".join(f"\n{line}\n" if line[0] == "[" else f"{line}\n" for line in lines)
    try:
        graph = obonet.read_obo(io.StringIO(f"ontology: terms\n{text}"), ignore_obsolete=False)
    except (KeyError, ValueError) as error:
        cause = f"a stanza of this OBO file has no id, or is of no known kind ({error!r:.100})."
        raise BrokenFile(source.place, f"{cause} Repair it, or download the file again.") from None
    rows = [
        TableRow(number, _cells(kb_id, stanza))
        for number, (kb_id, stanza) in enumerate(graph.nodes(data=True), start=1)
    ]
    named = named._replace(by_role=_USUAL_COLUMNS | named.by_role)
    columns = choose_columns(_HEADINGS, [], named, source.place)
    return Sheet(source.place, _HEADINGS, rows[:500], rows, columns)


def _cells(kb_id: str, stanza: dict[str, Any]) -> list[str]:
    """Many ontologies include terms of others, which the id's prefix tells apart."""
    synonyms: dict[str, list[str]] = {scope: [] for scope in _SCOPES}
    for tag in ("synonym", *(f"{scope.lower()}_synonym" for scope in _SCOPES)):  # before OBO 1.2
        for match in filter(None, map(_SYNONYM.match, stanza.get(tag, []))):
            scope = match[2] if match[2] in _SCOPES else tag.partition("_")[0].upper()
            synonyms.get(scope, synonyms["EXACT"]).append(_unescaped(match[1]))
    prefix = kb_id.partition(":")[0] if ":" in kb_id else ""
    namespace = stanza.get("namespace") or prefix
    name = _unescaped(stanza.get("name", ""))
    return [name, namespace, kb_id, stanza.get("is_obsolete", ""), *map(as_cell, synonyms.values())]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "ntW" else match[1], text)
