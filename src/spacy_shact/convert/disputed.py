"""The file in which the texts that annotators differ on go out for review."""

from collections import Counter
from pathlib import Path

from ..atomic import replacing, replacing_folder
from ..errors import ShactError
from ..formats.base.document import DISPUTED
from ..formats.base.options import Options
from ..formats.base.suggestions import is_untouched
from ..formats.standoff.brat import MARKS
from ..formats.writers import write
from .agreement import Agreement
from .converter import read_documents
from .raw_texts import read_texts


def write_disputed(agreement: Agreement, path: Path) -> tuple[str, Counter[str]]:
    """RETURNS the tool, and what it cannot hold."""
    # The tool that the texts came from, or else the one that the file's suffix suggests.
    tool = {".json": "label-studio", ".jsonl": "doccano"}.get(path.suffix.lower(), "brat")
    used = (name for name, _ in agreement.tools.most_common())
    tool = next((name for name in used if name in ("doccano", "label-studio", "prodigy")), tool)
    with (replacing_folder if tool == "brat" else replacing)(path) as draft:
        return tool, write(tool, agreement.disputed, draft)


def is_unreviewed(path: Path) -> bool:
    """Whether it is an earlier file of disputed texts, in which nobody has worked."""
    try:
        if path.is_dir():
            stems = {file.stem for file in path.glob("*.ann")} | {
                "annotation",
                "visual",
                "suggested",
            }
            is_ours = (path / MARKS).exists() and all(f.stem in stems for f in path.iterdir())
        else:
            fields = (text.fields for text in read_texts(path))
            is_ours = all(DISPUTED in f or DISPUTED in str(f.get("meta")) for f in fields)
        return is_ours and all(map(is_untouched, read_documents([path], Options())))
    except ShactError:
        return False
