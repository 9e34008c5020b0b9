"""The files that a path stands for: itself, those of a folder, or those of an archive."""

import gzip
import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from ..formats.base import limits
from ..formats.base.input_file import BrokenFile, InputFile, is_visible, visible_files
from ..formats.base.options import Options
from ..formats.tools import inception

_NOT_DATA = re.compile(
    r"(readme|licen[sc]e|thumbs\.db|desktop\.ini).*|.*\.(md|conf|pdf|dtd|key)"
    r"|(typesystem\.xml|dataset_infos?\.json)",
    re.IGNORECASE,
)
_STANDOFF = {".ann": [".txt"], ".a1": [".txt", ".a2"]}
# RuntimeError is for a password, or an unknown method.
_DAMAGED = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    EOFError,
    RuntimeError,
    UnicodeDecodeError,
)
Files = dict[PurePosixPath, tuple[str, Callable[[], bytes]]]  # by name: its place, and a reader


@dataclass
class Unpacker:
    """For one input, whose unpacked bytes count against the limit together."""

    options: Options
    n_bytes: int = 0

    def open(self, path: Path, *, in_folder: bool, ignored: set[Path]) -> Iterator[InputFile]:
        """ignored: files of a folder that are no input, such as an earlier run's output."""
        if path.is_dir():
            paths = [file for file in visible_files(path) if file.resolve() not in ignored]
            files = {
                PurePosixPath(file.relative_to(path).as_posix()): (str(file), file.read_bytes)
                for file in paths
            }
            yield from self._folder(files, in_folder=True, depth=0)
            return

        def find(name: PurePosixPath) -> InputFile | None:
            for file in (path.parent / name, path.parent / f"{name}.gz"):
                if file.is_file():
                    return self._source(str(file), name, file.read_bytes(), find, in_folder)
            return None

        source = self._source(
            str(path), PurePosixPath(path.name), path.read_bytes(), find, in_folder
        )
        yield from self._expand(source, depth=0)

    def _source(
        self,
        place: str,
        name: PurePosixPath,
        data: bytes,
        find: Callable[[PurePosixPath], InputFile | None],
        in_folder: bool,
    ) -> InputFile:
        if data.startswith(b"\x1f\x8b"):
            data = self._gunzip(data, place)
        return InputFile(place, _without_gz(name), data, self.options.encoding, find, in_folder)

    def _folder(self, files: Files, *, in_folder: bool, depth: int) -> Iterator[InputFile]:
        for name in list(files):
            if _without_gz(name) not in files:
                files[_without_gz(name)] = files.pop(name)

        def find(name: PurePosixPath) -> InputFile | None:
            if name not in files:
                return None
            place, load = files[name]
            try:
                data = load()
            except (*_DAMAGED, ValueError) as error:
                raise BrokenFile(place, f"it cannot be unpacked ({error}).") from None
            return self._source(place, name, data, find, in_folder)

        names = self._data_files(files)
        in_folder = in_folder or len(names) > 1
        for source in filter(None, map(find, names)):
            if source.data or source.suffix in _STANDOFF:
                yield from self._expand(source, depth)
            else:
                self.options.log.skip("empty file", source.place)

    def _data_files(self, files: Files) -> list[PurePosixPath]:
        """Of brat's pairs, only the annotation files. Their readers find the texts."""
        names, skip = sorted(files), self.options.log.skip
        if inception.is_project_export(names):
            return inception.annotators_files(names, files[names[0]][0])
        asked = {None: list(_STANDOFF), "brat": [".ann"], "bionlp": [".a1"]}
        for suffix in asked.get(self.options.file_format, []):
            leading = [name for name in names if name.suffix.lower() == suffix]
            if leading or self.options.file_format:
                stems = {name.with_suffix("") for name in leading}
                for name in names:
                    kind = name.suffix.lower()
                    if _NOT_DATA.fullmatch(name.name) and name.with_suffix("") not in stems:
                        skip("file that is not annotation", files[name][0])
                    elif name.with_suffix("") not in stems or kind not in [
                        suffix,
                        *_STANDOFF[suffix],
                    ]:
                        skip(f"file without an {suffix} file", files[name][0])
                return leading
        for name in names:
            if _NOT_DATA.fullmatch(name.name) and name.name.lower() != "typesystem.xml":
                skip("file that is not annotation", files[name][0])
        return [name for name in names if not _NOT_DATA.fullmatch(name.name)]

    def _expand(self, source: InputFile, depth: int) -> Iterator[InputFile]:
        is_zip = source.data.startswith((b"PK\x03\x04", b"PK\x05\x06")) or source.suffix == ".zip"
        if not is_zip and source.data[257:263] not in (b"ustar\0", b"ustar "):
            yield source
            return
        if depth >= limits.ARCHIVE_DEPTH:
            cause = f"archives are read {limits.ARCHIVE_DEPTH} deep, and no deeper. Unpack it."
            raise BrokenFile(source.place, cause)
        try:
            members = self._zip_members(source) if is_zip else self._tar_members(source)
        except _DAMAGED as error:
            raise BrokenFile(source.place, f"it cannot be unpacked ({error}).") from None
        if "[Content_Types].xml" in members or "mimetype" in members:
            raise BrokenFile(source.place, "this is an office document. Save the table as CSV.")
        # Nothing is written to disk, so no name can lead outside.
        prefix = source.name if depth or source.in_folder else PurePosixPath()
        files = {
            prefix / name.lstrip("/"): (f"{source.place}/{name}", load)
            for name, load in members.items()
            if is_visible(PurePosixPath(name).parts)
        }
        yield from self._folder(files, in_folder=source.in_folder, depth=depth + 1)

    def _zip_members(self, source: InputFile) -> dict[str, Callable[[], bytes]]:
        archive = zipfile.ZipFile(io.BytesIO(source.data))
        infos = [info for info in archive.infolist() if info.filename and not info.is_dir()]
        self._count(sum(info.file_size for info in infos), source.place)

        def load(info: zipfile.ZipInfo) -> bytes:
            with archive.open(info) as file:
                return file.read(info.file_size)  # no more than it declares

        return {info.filename.replace("\\", "/"): partial(load, info) for info in infos}

    def _tar_members(self, source: InputFile) -> dict[str, Callable[[], bytes]]:
        with tarfile.open(fileobj=io.BytesIO(source.data), mode="r:") as archive:
            infos = [info for info in archive if info.isfile() and not info.issparse()]

        def load(info: tarfile.TarInfo) -> bytes:
            return source.data[info.offset_data : info.offset_data + info.size]

        return {info.name: partial(load, info) for info in infos}

    def _gunzip(self, data: bytes, place: str) -> bytes:
        try:
            with gzip.open(io.BytesIO(data)) as file:  # measured before any of it is kept
                while block := file.read(1 << 22):
                    self._count(len(block), place)
            return gzip.decompress(data)
        except _DAMAGED as error:
            raise BrokenFile(place, f"it cannot be unpacked ({error}).") from None

    def _count(self, n_bytes: int, place: str) -> None:
        self.n_bytes += n_bytes
        if self.n_bytes > limits.UNPACKED_BYTES:
            raise BrokenFile(place, limits.TOO_LARGE)


def _without_gz(name: PurePosixPath) -> PurePosixPath:
    return name.with_suffix("") if name.suffix.lower() == ".gz" else name
