"""The stand-off XML of i2b2, n2c2 and MAE: the text is in TEXT, and each child of TAGS is a span
or a link between two."""

import re
from pathlib import Path
from xml.etree import ElementTree

from ..base.document import Authorship, Document
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import Details, RawMention, relate
from ..base.offset_units import resolve_offsets
from ..base.options import Options

_OWN = ("id", "start", "end", "spans", "text", "comment")
_OF_A_LINK = ("id", "fromid", "toid", "fromtext", "totext", "comment")


def recognises(source: InputFile) -> bool:
    is_xml = re.match(rb"[^<]{0,10}<", source.data)
    return bool(is_xml) and b"<TEXT>" in source.data[:4000] and b"<TAGS" in source.data


def read(source: InputFile, options: Options) -> list[Document]:
    try:
        root = ElementTree.fromstring(source.xml())
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise BrokenFile(source.place, f"this is not valid XML ({error}). Repair it.") from None
    mentions, links = [], []
    named: dict[str | None, Details] = {}
    for tag in root.iterfind("TAGS//*"):
        fields = {key.lower(): value for key, value in tag.attrib.items()}
        place = f"{source.place} ({tag.tag} {fields.get('id', '')})"
        label = fields.pop((options.source_key or "type").lower(), "").strip() or tag.tag
        offsets = fields.get("spans") or f"{fields.get('start')}~{fields.get('end')}"
        if "fromid" in fields:
            links.append((fields["fromid"], fields.get("toid"), label, place))
            unread = (key for key in fields if fields[key] and key not in _OF_A_LINK)
            options.log.not_read("attribute of a link", unread, place)
        elif pairs := re.findall(r"(?<!\d)(\d{1,12})~(\d{1,12})", offsets):
            fragments = tuple((int(start), int(end)) for start, end in pairs)
            mentions.append(RawMention(label, fragments, place, fields.get("text") or None))
            named[fields.get("id")] = mentions[-1].details
            for key in (key for key in fields if key not in _OWN):
                mentions[-1].details.set_field(key, fields[key])
        else:
            options.log.lose("annotation without a location", place)
    options.log.not_read(
        "attribute", ("comment" for t in root.iter() if t.get("comment")), source.place
    )
    for link in links:
        relate(named, *link, options.log)
    text = root.findtext("TEXT") or ""
    document = Document(text, mentions, source.place, str(source.name.with_suffix("")))
    document.origin = str(Path(source.place).parent)
    document.provenance = Authorship((source.name.stem, text), source.place)
    return resolve_offsets([document], options)
