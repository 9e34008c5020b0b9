"""`spacy_shact.train`: `init` and `spacy train` in one call."""

import json
import sys
from collections.abc import Iterable, Mapping
from io import StringIO
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import fill
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..atomic import replacing_folder
from ..errors import ShactError
from ..outputs import Output, check_outputs
from ..training.corpus import is_data_folder
from ..training.launch import start_run
from ..training.run import check_run_folder
from .config_files import ConfigFiles, mark_data_folder, write_docs
from .init import InitOptions, init
from .presets import Optimize, Preset

StrPath = str | PathLike[str]
_FILE_NAMES = {
    "train": "train.spacy",
    "dev": "dev.spacy",
    "raw": "raw.jsonl",
    "from_model": "source",
    "teacher": "teacher",
}


def train(
    data: Iterable[Doc] | StrPath | None = None,
    dev: Iterable[Doc] | StrPath | None = None,
    *,
    output: StrPath | None = None,
    preset: Preset = "cpu",
    optimize: Optimize = "efficiency",
    lang: str | None = None,
    encoder: StrPath | None = None,
    spans_key: str | None = None,
    from_model: Language | StrPath | None = None,
    teacher: Language | StrPath | None = None,
    raw: Iterable[str] | StrPath | None = None,
    teacher_key: str | None = None,
    terms: StrPath | None = None,
    text_key: str = "text",
    encoding: str = "utf-8",
    gpu_id: int = -1,
    force: bool = False,
    overrides: Mapping[str, Any] | None = None,
    verbose: bool = True,
) -> Language:
    """Fit a config to the data as `spacy shact init` does, and run `spacy train` on it.

    data: annotated Docs, or a .spacy file or folder. A teacher can do without.
    dev: the same, to score on. If it is left out, a tenth of `data` is held out.
    output: a folder to keep model-best, model-last, the config and the checkpoints in.
    from_model: a trained pipeline to fine-tune, as `--from`. It is not changed.
    raw: unlabelled texts, or a path that `spacy shact apply` reads.
    overrides: settings by dotted path, such as {"training.max_steps": 100}.
    verbose: whether to print the choices that were made, the progress and the scores.
    RETURNS the trained pipeline. The other keywords are the flags of `init`.
    """
    if data is None and teacher is None:
        raise ShactError("There is nothing to learn from. Pass annotated Docs, or a teacher.")
    stdout, stderr = (sys.stdout, sys.stderr) if verbose else (StringIO(), StringIO())
    given = {"train": data, "dev": dev, "from_model": from_model, "teacher": teacher, "raw": raw}
    objects = {k: v for k, v in given.items() if not isinstance(v, str | PathLike | None)}
    if lang is None and from_model is None and "train" in objects:
        objects["train"] = docs = _checked_docs(objects["train"], "data")
        lang = docs[0].lang_ if docs[0].lang_ not in ("", "xx") else None

    with TemporaryDirectory() as scratch:
        folder = Path(scratch if output is None else output)
        saved = folder / "config-inputs"  # `spacy train` and `resume` read files
        paths: dict[str, Any] = {k: v and Path(v) for k, v in given.items() if k not in objects}  # type: ignore[arg-type]
        options = InitOptions(
            preset=preset,
            optimize=optimize,
            lang=lang,
            encoder=None if encoder is None else str(encoder),
            spans_key=spans_key,
            teacher_key=teacher_key,
            terms=None if terms is None else Path(terms),
            text_key="text" if "raw" in objects else text_key,
            encoding=encoding,
            gpu_id=gpu_id,
            teacher_overrides=dict(overrides or {}),
            **paths,
            **{name: saved / _FILE_NAMES[name] for name in objects},
        )
        inputs = [path for path in paths.values() if path]
        loaded_from = [x.path for x in objects.values() if isinstance(x, Language) and x.path]
        check_run_folder(folder, [*inputs, *loaded_from])
        files = ConfigFiles.beside(config := folder / "config.cfg", is_taught=bool(options.raw))
        files.check(inputs, force=force, needs_folder=options.makes_data)
        if objects:
            check_outputs([Output("output", saved, is_data_folder)], inputs)
            _save(objects, saved, encoding)
        plan = init(options, config, force=force, timed=False, stdout=stdout, stderr=stderr)
        for reason in plan.reasons:
            print(fill(reason, 100, initial_indent="- ", subsequent_indent="  "), file=stdout)
        if plan.config["paths"]["dev"] is None and "paths.dev" not in (overrides or {}):
            raise ShactError("The data has only one text, so none can be held out. Pass `dev`.")
        start_run(config, folder, dict(overrides or {}), gpu_id, stdout, stderr)
        return spacy.load(folder / "model-best")


def _save(objects: dict[str, Any], folder: Path, encoding: str) -> None:
    with replacing_folder(folder) as draft:
        mark_data_folder(draft)
        for name, value in objects.items():
            path = draft / _FILE_NAMES[name]
            if isinstance(value, Language):
                value.to_disk(path)
            elif name == "raw":
                rows = (json.dumps({"text": getattr(text, "text", text)}) for text in value)
                path.write_text("\n".join(rows), encoding)
            else:
                write_docs(path, _checked_docs(value, name))


def _checked_docs(given: Any, name: str) -> list[Doc]:
    docs = [given] if isinstance(given, Doc) else list(given)
    kinds = sorted({type(doc).__name__ for doc in docs if not isinstance(doc, Doc)})
    if kinds or not docs:
        found = f"holds {kinds[0]} objects" if docs else "is empty"
        raise ShactError(f"`{name}` {found}. Pass annotated Docs, as from `spacy_shact.read`.")
    return docs
