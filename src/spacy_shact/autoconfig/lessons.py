"""For `init --teacher`: from a teacher and raw texts to files that `spacy train` reads."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab
from tqdm import tqdm

from ..atomic import replacing
from ..bulk.inputs import Source
from ..bulk.shard_reader import RowReader, check_keys
from ..bulk.sharding import plan_shards
from ..errors import ShactError
from ..pipeline.load import load_any_pipeline
from .corpus_stats import CorpusStats
from .distillation import as_gold, choose_teacher_key, label_texts

_SHARD_SIZE = 1000
_DEV_SHARE, _MAX_DEV_DOCS = 0.1, 500


@dataclass
class Lessons:
    teacher: str
    teacher_key: str | None
    raw: Source
    folder: Path
    gpu_id: int

    def take(self, gold: list[Doc], dev: list[Doc], spans_key: str) -> tuple[list[Doc], list[str]]:
        """RETURNS the raw texts as the teacher labels them, and what the user should know."""
        annotated = {"".join(doc.text.split()) for doc in [*gold, *dev]}
        given = list(dict.fromkeys(text for text in self._texts() if text.strip()))
        texts = [text for text in given if "".join(text.split()) not in annotated]
        if not texts:
            raise ShactError(
                f"'{self.raw.path}' has no text beside the annotated ones. Name others."
            )
        teacher = load_any_pipeline(self.teacher, gpu_id=self.gpu_id)
        found = label_texts(teacher, texts, self.folder / ".cache")
        docs = list(tqdm(found, "Teacher", len(texts), leave=False, unit="text", delay=2))
        key = choose_teacher_key(docs, self.teacher_key)
        dropped = as_gold(docs, key, spans_key, CorpusStats.of(gold, spans_key).labels.keys())
        notes = [f"The teacher's {key!r}: {CorpusStats.of(docs, spans_key).describe()}."]
        if len(texts) < len(given):
            notes.append(
                f"{len(given) - len(texts):,} raw texts are annotated already, and left out."
            )
        if dropped:
            notes.append(
                f"{dropped.total():,} of the teacher's spans are dropped, as the gold lacks their "
                f"labels: {', '.join(map(repr, sorted(dropped)))}."
            )
        return docs, notes

    def _texts(self) -> Iterator[str]:
        files, _ = self.raw.find_files(self.folder.resolve())
        with TemporaryDirectory() as slices:
            shards = plan_shards(self.raw, files, _SHARD_SIZE, Path(slices))
            check_keys(self.raw, shards)
            reader = RowReader(self.raw, Vocab())
            for row in (row for shard in shards for row in reader.read(shard)):
                if row.fault is not None:
                    place = row.file if row.line is None else f"{row.file}:{row.line}"
                    raise ShactError(f"{place}: {row.fault}. Mend or remove that text.")
                yield row.content if isinstance(row.content, str) else row.content.text

    def write(self, name: str, docs: list[Doc]) -> Path:
        with replacing(path := self.folder / f"{name}.spacy") as draft:
            DocBin(docs=docs).to_disk(draft)
        return path


def hold_out(docs: list[Doc]) -> tuple[list[Doc], list[Doc]]:
    """RETURNS the Docs to train on, and some to score on."""
    if len(docs) < 2:
        raise ShactError("--raw has only one text, so none is left to score on. Pass --dev.")
    n_dev = min(max(round(_DEV_SHARE * len(docs)), 1), _MAX_DEV_DOCS)
    held = set(random.Random(0).sample(range(len(docs)), n_dev))
    return [doc for i, doc in enumerate(docs) if i not in held], [docs[i] for i in sorted(held)]
