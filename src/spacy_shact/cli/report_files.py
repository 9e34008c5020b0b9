"""The files that `evaluate`, `explain` and `train-curve` write, and what they say of inputs."""

import json
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..atomic import replacing
from ..convert.read import Conversion
from ..errors import ShactError
from ..formats.base.options import ReadOptions
from ..outputs import Output, check_outputs
from .console import escaped


class ReportFile(NamedTuple):
    flag: str
    path: Path | None  # None if it was not asked for
    signature: bytes  # a pattern that matches the start of every such file, and of no other

    def is_ours(self, path: Path) -> bool:
        return re.match(self.signature, path.read_bytes(), re.DOTALL) is not None


def check_files(files: list[ReportFile], *inputs: Path) -> None:
    outputs = [Output(file.flag, file.path, file.is_ours) for file in files if file.path]
    for output in outputs:
        if output.path.is_dir():
            raise ShactError(f"{output.flag} '{output.path}' is a folder. Name a file to write.")
    check_outputs(
        outputs, [*inputs, *(file for path in inputs for file in path.glob("**/*.spacy"))]
    )


def write_file(path: Path, content: str | Mapping[str, Any]) -> None:
    if not isinstance(content, str):
        content = json.dumps(content, ensure_ascii=False, indent=1)
    with replacing(path) as draft:
        draft.write_text(content, encoding="utf-8", errors="backslashreplace")
    print(f"Wrote {escaped(path)}")


def print_skipped(reading: ReadOptions) -> Callable[[Conversion], None]:
    return lambda conversion: print(*conversion.log.describe(reading.verbose), sep="\n")
