"""The pipeline that is measured, its exports, and the sentences that they read."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin

import spacy_shact
from spacy_shact.fingerprint import fingerprint
from spacy_shact.pipeline.load import load_any_pipeline

from ..places import WORK
from ..texts import Sentence


@dataclass
class Subject:
    model: Path
    corpus: Path
    share: float  # of the usual amount of work

    def scaled(self, amount: int) -> int:
        return max(1, round(amount * self.share))

    def load(self, precision: str = "fp32") -> Language:
        return spacy.load(self.model, config={"components.shact_spans.precision": precision})

    def load_export(self, precision: str) -> Language:
        return load_any_pipeline(self.wheel(precision), gpu_id=-1)

    @cached_property
    def folder(self) -> Path:
        """Its wheels are made once for each state of the model and the source."""
        return WORK / "exported" / fingerprint(self.model, Path(spacy_shact.__file__).parent)[:12]

    def wheel(self, precision: str) -> Path:
        wheel = self.folder / f"en_{precision}-1-py3-none-any.whl"
        if not wheel.exists():
            options: dict = {"name": precision, "precision": precision, "version": "1"}
            spacy_shact.export(self.model, self.folder, **options)
        return wheel

    def docs(self, split: str) -> list[Doc]:
        vocab = spacy.blank("en").vocab
        return list(DocBin().from_disk(self.corpus / f"{split}.spacy").get_docs(vocab))

    @cached_property
    def sentences(self) -> list[Sentence]:
        nlp = spacy.load(self.model, exclude=["shact_spans"])
        docs = nlp.pipe(doc.text for doc in self.docs("test"))
        sentences = ([t.text for t in s if not t.is_space] for doc in docs for s in doc.sents)
        return list(filter(None, sentences))
