"""The files that a path stands for: itself, those of a folder, or those of an archive."""

import io
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from ..formats.base.input_file import (
    BrokenFile,
    InputFile,
    UnpackedBytes,
    is_visible,
    visible_files,
    without_gz,
)
from ..formats.base.options import Options
from ..formats.standoff import brat
from ..formats.tools import inception

MAX_ARCHIVE_DEPTH = 2  # INCEpTION's export is a zip of zips
_NOT_DATA = re.compile(
    r"(readme|licen[sc]e|thumbs\.db|desktop\.ini).*|.*\.(conf|pdf|dtd|key)"
    r"|(typesystem\.xml|dataset_infos?\.json)|.*labeling-config\.xml",
    re.IGNORECASE,
)
_COMPANIONS = ("typesystem.xml", "labeling-config.xml")  # which go without saying
# RuntimeError is for a password, or an unknown method.
_UNREADABLE = (
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error),
    *(EOFError, RuntimeError, UnicodeDecodeError),
)
Find = Callable[[PurePosixPath], InputFile | None]
Files = dict[PurePosixPath, tuple[str, Path | bytes]]  # by name: its place, and where its bytes are


@dataclass
class Unpacker:
    """For one input, whose unpacked bytes count against the limit together."""

    options: Options
    wants_texts: bool = False  # of brat's pairs the texts, and not the annotations
    unpacked: UnpackedBytes = field(default_factory=UnpackedBytes)

    def open(
        self, path: Path, *, in_folder: bool = False, ignored: Collection[Path] = ()
    ) -> Iterator[InputFile]:
        """ignored: files of a folder that are no input, such as an earlier run's output."""
        if path.is_dir():
            paths = [file for file in visible_files(path) if file.resolve() not in ignored]
            members = ((file.relative_to(path).as_posix(), file) for file in paths)
            yield from self._folder(_by_name(members, str(path)), in_folder=True, depth=0)
            return

        def find(name: PurePosixPath) -> InputFile | None:
            files = (path.parent / name, path.parent / f"{name}.gz")
            return next((load(file) for file in files if file.is_file()), None)

        def load(file: Path) -> InputFile:
            name = without_gz(PurePosixPath(file.name))
            return self._file(str(file), name, file, find, in_folder)

        yield from self._expand(load(path), depth=0)

    def _folder(self, files: Files, *, in_folder: bool, depth: int) -> Iterator[InputFile]:
        def find(name: PurePosixPath) -> InputFile | None:
            if name not in files:
                return None
            place, content = files[name]
            return self._file(place, name, content, find, in_folder)

        names = sorted(files)
        if project := next(map(find, filter(inception.describes_project, names)), None):
            wants_all = self.wants_texts or self.options.unfinished
            chosen = inception.annotators_files(
                project, names, self.options.log, wants_all=wants_all
            )
        else:
            chosen = dict.fromkeys(self._data_files(names, files), False)
        in_folder = in_folder or len(chosen) > 1
        for source in filter(None, map(find, chosen)):
            if source.data or source.suffix in brat.SUFFIXES or self.wants_texts:
                for file in self._expand(source, depth):
                    file.is_finished |= chosen[source.name]
                    yield file
            else:
                self.options.log.skip("empty file", source.place)

    def _data_files(self, names: list[PurePosixPath], files: Files) -> list[PurePosixPath]:
        """Of each of brat's pairs only one file. Its reader finds the other."""
        if self.options.format:
            suffix = {"brat": ".ann", "bionlp": ".a1"}.get(self.options.format)
        else:
            present = {name.suffix.lower() for name in names}
            suffix = next((s for s in (".ann", ".a1") if s in present), None)
        stems = {name.with_suffix("") for name in names if name.suffix.lower() == suffix}
        kept, skip = [], self.options.log.skip
        for name in names:
            kind = name.suffix.lower()
            if name.with_suffix("") in stems and kind in (".txt", *brat.SUFFIXES):
                if kind == suffix:
                    kept.append(name)
            elif _NOT_DATA.fullmatch(name.name) or (kind == ".md" and not self.wants_texts):
                if kind != ".conf" and not name.name.lower().endswith(_COMPANIONS):
                    skip("file that is not annotation", files[name][0])
            elif suffix and not self.wants_texts:
                skip(f"file without an {suffix} file", files[name][0])
            else:
                kept.append(name)
        return kept

    def _expand(self, source: InputFile, depth: int) -> Iterator[InputFile]:
        is_zip = source.data.startswith((b"PK\x03\x04", b"PK\x05\x06")) or source.suffix == ".zip"
        is_tar = source.data[257:263] in (b"ustar\0", b"ustar ")  # where its header says so
        if not (is_zip or is_tar):
            yield source
            return
        if depth >= MAX_ARCHIVE_DEPTH:
            cause = f"archives are read {MAX_ARCHIVE_DEPTH} deep, and no deeper. Unpack it."
            raise BrokenFile(source.place, cause)
        try:  # in memory, so no member's name can lead outside
            members = list(self._unzip(source) if is_zip else self._untar(source))
        except _UNREADABLE as error:
            raise BrokenFile(source.place, f"it cannot be unpacked ({error}).") from None
        if any(name in ("[Content_Types].xml", "mimetype") for name, _ in members):
            raise BrokenFile(source.place, "this is an office document. Save the table as CSV.")
        prefix = source.name if depth or source.in_folder else PurePosixPath()
        files = {prefix / name: file for name, file in _by_name(members, source.place).items()}
        yield from self._folder(files, in_folder=source.in_folder, depth=depth + 1)

    def _unzip(self, source: InputFile) -> Iterator[tuple[str, bytes]]:
        with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
            infos = [info for info in archive.infolist() if info.filename and not info.is_dir()]
            self.unpacked.add(sum(info.file_size for info in infos), source.place)
            for info in infos:
                with archive.open(info) as file:  # no more than it declares
                    yield info.filename.replace("\\", "/"), file.read(info.file_size)

    def _untar(self, source: InputFile) -> Iterator[tuple[str, bytes]]:
        with tarfile.open(fileobj=io.BytesIO(source.data), mode="r:") as archive:
            for info in archive:
                if info.isfile() and not info.issparse():
                    yield info.name, source.data[info.offset_data : info.offset_data + info.size]
                elif not info.isdir():
                    self.options.log.skip("link in an archive", f"{source.place}/{info.name}")

    def _file(
        self, place: str, name: PurePosixPath, content: Path | bytes, find: Find, in_folder: bool
    ) -> InputFile:
        encoding = self.options.encoding
        return InputFile(place, name, content, encoding, find, in_folder, unpacked=self.unpacked)


def _by_name(members: Iterable[tuple[str, Path | bytes]], place: str) -> Files:
    """A second member of one name is read as "name (2)"."""
    files: Files = {}
    counts: dict[PurePosixPath, int] = {}
    for given, content in members:
        path = PurePosixPath(given.lstrip("/"))
        if path.name and is_visible(path.parts):
            name = without_gz(path)
            n = counts[name] = counts.get(name, 0) + 1
            if n > 1:
                name, given = name.with_stem(f"{name.stem} ({n})"), f"{given} ({n})"
            files[name] = str(content) if isinstance(content, Path) else f"{place}/{given}", content
    return files
