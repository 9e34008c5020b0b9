"""An ontology in OBO format, as a row for each of its terms."""

import io
import re
from typing import Any

from ..base.input_file import BrokenFile, InputFile
from . import listed
from .sheet import NamedColumns, Sheet

_SCOPES = ["EXACT", "NARROW", "BROAD", "RELATED"]
# Only an exact synonym names the same concept.
_USUAL_COLUMNS = {"term": ["name"], "label": ["namespace"], "id": ["id"], "synonyms": ["EXACT"]}
_START = re.compile(r"format-version:|\[Term\]")
_NEEDED = re.compile(r"^[ \t]*(\[\w+\]|(?:id|name|namespace|is_obsolete|synonym):.*)", re.M)
_SYNONYM = re.compile(r'"((?:[^"\\]|\\.)*)"\s*([A-Z]*)')


def recognises(source: InputFile) -> bool:
    return source.suffix == ".obo" or any(map(_START.match, source.head[:20]))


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
    rows = [_row(kb_id, stanza) for kb_id, stanza in graph.nodes(data=True)]
    named = named._replace(by_role=_USUAL_COLUMNS | named.by_role)
    return listed.read(list(enumerate(rows, start=1)), source.place, named)


def _row(kb_id: str, stanza: dict[str, Any]) -> dict[str, Any]:
    synonyms: dict[str, list[str]] = {scope: [] for scope in _SCOPES}
    for match in filter(None, map(_SYNONYM.match, stanza.get("synonym", []))):
        synonyms.get(match[2], synonyms["EXACT"]).append(_unescaped(match[1]))
    # Many ontologies include terms of others, which the id's prefix tells apart.
    namespace = stanza.get("namespace") or (kb_id.partition(":")[0] if ":" in kb_id else "")
    name, obsolete = _unescaped(stanza.get("name", "")), stanza.get("is_obsolete")
    return {"name": name, "namespace": namespace, "id": kb_id, "obsolete": obsolete, **synonyms}


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: " " if match[1] in "ntW" else match[1], text)
