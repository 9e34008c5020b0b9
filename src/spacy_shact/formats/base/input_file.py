"""One input file, wherever it lies, and the error that names a place in it."""

import gzip
import io
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO, Any, cast

from ...errors import ShactError

MAX_UNPACKED_BYTES = 1_000_000_000
_GZIP = b"\x1f\x8b"
_NOT_BLANK = re.compile(r"[^\r\n]+")


class BrokenFile(ShactError):
    def __init__(self, place: object, cause: str) -> None:
        super().__init__(f"{place}: {cause}")


class UnknownEncoding(ShactError):
    def __init__(self, encoding: str) -> None:
        super().__init__(f"--encoding {encoding!r} is not known. Try utf-8 or latin-1.")


@dataclass
class UnpackedBytes:
    """Of one input, whose files count against the limit together."""

    n_bytes: int = 0

    def add(self, n_bytes: int, place: str) -> None:
        self.n_bytes += n_bytes
        if self.n_bytes > MAX_UNPACKED_BYTES:
            raise BrokenFile(
                place,
                f"it unpacks to more than {MAX_UNPACKED_BYTES:,} bytes, which is the limit. Unpack "
                "it, and convert its files in several runs.",
            )


@dataclass
class InputFile:
    place: str  # the path that messages give
    name: PurePosixPath  # within its folder or archive, and without ".gz"
    content: Path | bytes = b""  # which may be gzipped
    encoding: str = "utf-8"
    # Gives another file of that folder, by its name.
    find: Callable[[PurePosixPath], "InputFile | None"] = field(default=lambda name: None)
    in_folder: bool = False
    is_finished: bool = False  # as its project's records say
    unpacked: UnpackedBytes = field(default_factory=UnpackedBytes)

    @property
    def suffix(self) -> str:
        return without_gz(self.name).suffix.lower()

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        """A stream of its bytes, which are unpacked as they are read, with no limit."""
        content = self.content
        with content.open("rb") if isinstance(content, Path) else io.BytesIO(content) as file:
            is_packed = file.read(2) == _GZIP
            file.seek(0)
            try:
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file)) if is_packed else file
            except (gzip.BadGzipFile, zlib.error, EOFError) as error:
                raise BrokenFile(self.place, f"it cannot be unpacked ({error}).") from None

    @cached_property
    def data(self) -> bytes:
        if isinstance(self.content, Path):
            self.content = self.content.read_bytes()  # once, as it may be a pipe
        if not self.content.startswith(_GZIP):
            return self.content
        with self.open() as file:  # measured before any of it is kept
            while block := file.read(1 << 22):
                self.unpacked.add(len(block), self.place)
        return gzip.decompress(self.content)

    @cached_property
    def text(self) -> str:
        """Line ends stay as they are, because offsets may count them."""
        try:
            return self.data.decode(self.encoding).removeprefix("\ufeff")
        except UnicodeDecodeError as error:
            raise self.wrong_encoding(error.object.count(b"\n", 0, error.start) + 1) from None
        except LookupError:
            raise UnknownEncoding(self.encoding) from None

    def wrong_encoding(self, line: int = 1) -> BrokenFile:
        return BrokenFile(
            f"{self.place}:{line}",
            f"this is not {self.encoding} text. Save it as text, or name its encoding with "
            "--encoding, such as latin-1, cp1252 or utf-16.",
        )

    @cached_property
    def head(self) -> list[str]:
        """The first lines that are not blank, in which formats look for their signatures."""
        lines = (match[0] for match in _NOT_BLANK.finditer(self.text) if not match[0].isspace())
        return list(islice(lines, 200))

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(split_lines(self.text), start=1)

    def beside(self, suffix: str) -> "InputFile | None":
        """The file of the same name with another suffix."""
        for spelling in (suffix, suffix.upper()):
            if found := self.find(self.name.with_suffix(spelling)):
                return found
        return None

    def xml(self) -> bytes:
        if b"<!ENTITY" in self.data:  # a few lines of these can expand to gigabytes
            raise BrokenFile(self.place, "the XML declares entities. Save it with them expanded.")
        return self.data

    def library(self, module: str, extra: str, kind: str) -> Any:
        try:
            return import_module(module)
        except ImportError:
            cure = f'Reading it needs: pip install "spacy-shact[{extra}]"'
            raise BrokenFile(self.place, f"this is {kind}. {cure}") from None


def visible_files(folder: Path) -> list[Path]:
    """Links are followed, and each linked folder is entered once."""
    files, seen = [], {os.path.realpath(folder)}
    for parent, folders, names in os.walk(folder, followlinks=True):
        given, folders[:] = sorted(folders), []
        for name in given:
            if is_visible((name,)) and (real := os.path.realpath(Path(parent, name))) not in seen:
                seen.add(real)
                folders.append(name)
        paths = (Path(parent, name) for name in names if is_visible((name,)))
        files += [path for path in paths if path.is_file() or not path.exists()]
    return sorted(files)


def is_visible(parts: tuple[str, ...]) -> bool:
    return not any(part.startswith((".", "__MACOSX")) and part != "." for part in parts)


def without_gz(name: PurePosixPath) -> PurePosixPath:
    return name.with_suffix("") if name.suffix.lower() == ".gz" else name


def split_lines(text: str) -> list[str]:
    # Not str.splitlines(), which also breaks at characters that can be tokens.
    return re.split(r"\r\n|\r|\n", text)
