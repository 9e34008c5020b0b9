"""What `init` writes: the config, and a folder beside it for the data that it made."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import fill

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Config

from ..atomic import replacing, replacing_folder
from ..distillation.taught_docs import write_docs
from ..errors import ShactError
from ..fingerprint import fingerprint
from ..outputs import Output, check_outputs
from ..training.corpus import DATA_MARKER, is_data_folder
from ..training.saving import quoted_config, save_pipeline

_STAMP = "# Written by `spacy shact init`, which replaces this file unless it is edited: "


def config_text(config: Config, reasons: list[str]) -> str:
    lines = (" ".join(reason.split()) for reason in reasons)
    header = (fill(line, 100, initial_indent="# ", subsequent_indent="#   ") for line in lines)
    return _stamped("\n".join([*header, "", quoted_config(config), ""]))


def _stamped(body: str) -> str:
    return f"{_STAMP}{fingerprint(body)[:8]}\n{body}"


def _is_unedited(path: Path) -> bool:
    text = path.read_text("utf-8", errors="replace")
    return text == _stamped(text.partition("\n")[2])


@dataclass
class ConfigFiles:
    """Data waits for `write`, so that a refusal leaves an earlier config with its data."""

    config: Path
    folder: Path
    is_kept: bool = True  # if not, the folder is a temporary one, and no text is written to it
    docs: dict[Path, list[Doc]] = field(default_factory=dict)  # by the paths that the config has

    @classmethod
    def beside(cls, config: Path, *, is_taught: bool, is_kept: bool = True) -> "ConfigFiles":
        folder = config.parent / f"{config.stem}-{'taught' if is_taught else 'data'}"
        return cls(config, folder, is_kept)

    def check(self, inputs: Iterable[Path], *, force: bool, needs_folder: bool) -> None:
        def is_config(path: Path) -> bool:
            is_a_models = path.with_name("meta.json").exists() and path.with_name("vocab").exists()
            return path.is_file() and not is_a_models and b"[nlp]" in path.read_bytes().split()

        outputs = [Output("--output", self.config, is_config)]
        if needs_folder:
            outputs.append(Output("The data folder", self.folder, is_data_folder))
        check_outputs(outputs, inputs)
        if not force and is_config(self.config) and not _is_unedited(self.config):
            raise ShactError(
                f"'{self.config}' exists, and `init` did not write it as it is now. Pass --force "
                "to overwrite it."
            )

    def make_folder(self) -> Path:
        self.folder.mkdir(parents=True, exist_ok=True)
        (self.folder / DATA_MARKER).touch()
        return self.folder

    def add(self, name: str, docs: list[Doc]) -> Path:
        """RETURNS where the Docs will be."""
        path = self.folder / f"{name}.spacy" if self.is_kept else Path(f"<{name}>")
        self.docs[path] = docs
        return path

    def save(self, name: str, nlp: Language) -> Path:
        with replacing_folder(path := self.make_folder() / name) as draft:
            save_pipeline(nlp, draft)
        return path

    def write(self, text: str) -> None:
        if not self.is_kept:
            return
        for path, docs in self.docs.items():
            self.make_folder()
            write_docs(path, docs)
        with replacing(self.config) as draft:
            draft.write_bytes(text.encode())
