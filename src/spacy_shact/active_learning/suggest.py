"""`suggest`: one round of active learning."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from tqdm.auto import tqdm

from ..bulk.annotator import Annotator
from ..bulk.apply import Texts, as_source
from ..bulk.inference import annotate
from ..bulk.inputs import Collection
from ..bulk.rows import InputRow, batches
from ..errors import ShactError, check_range
from ..formats.base.export import WHY
from ..formats.base.options import Empty, split_names
from .output import SuggestionFile
from .passages import MAX_WORDS, Cutter
from .pool import Excluded, Exclusion, Pool, text_hash
from .selection import Chooser, Profile

_ZONE_CHARS = 1_000_000  # the vocab forgets the words of the pool after this many characters


@dataclass
class Round:
    """The chosen Docs, and the counts that the command prints."""

    docs: list[Doc]
    n_read: int  # by the model
    pool: Pool
    left_out: Counter[str]  # by the format, for each reason


def suggest(
    nlp: Language,
    texts: Texts,
    n: int = 100,
    *,
    exclude: Excluded = (),
    sample: int | None = None,
    max_words: int = MAX_WORDS,
    output: str | os.PathLike[str] | None = None,
    format: str | None = None,
    empty: Empty | None = None,
    text_key: str = "text",
    id_key: str | None = None,
    keep: str | Iterable[str] | None = None,
    encoding: str = "utf-8",
    spans_key: str | None = None,
) -> list[Doc]:
    """Choose the `n` texts that are most worth annotating next.

    nlp: any pipeline that writes a span group or `doc.ents`.
    texts: whatever `apply` takes: strings, Docs, records, or the path of a file or a folder.
    exclude: what is annotated already: Docs, texts or paths of what `convert` reads.
    sample: choose from only this many texts, drawn at random.
    max_words: a longer text is cut into passages, which are chosen one by one. 0 cuts none.
    output, format: also write the choice there, for an annotation tool.
    empty: how to read an export in `exclude` that looks unfinished, as for `convert`.
    text_key, id_key, keep, encoding: how to read the texts, as for `apply`.
    spans_key: the span group to read, or "ents", if the pipeline writes several.
    RETURNS new Docs with the model's spans, best first. `doc.user_data` has "why", and "id":
        the text's own, or else its index in `texts`. Texts that cannot be read give a warning.
    """
    check_range("n", n, 1)
    check_range("max_words", max_words, 0)
    if sample is not None:
        check_range("sample", sample, 1)
    file = SuggestionFile(output, format, nlp, spans_key)
    source = Collection(
        as_source(texts), text_key, id_key, split_names(keep), encoding, file.replaced
    )
    exclusion = Exclusion(exclude, text_key, encoding, empty, file.replaced)
    chosen = choose_round(nlp, source, n, exclusion, sample, max_words, file)
    if chosen.pool.bad_rows:
        warnings.warn(chosen.pool.describe_bad_rows(), stacklevel=2)
    return chosen.docs


def choose_round(
    nlp: Language,
    texts: Collection,
    n: int,
    exclusion: Exclusion,
    sample: int | None,
    max_words: int,
    file: SuggestionFile,
) -> Round:
    inputs = [texts.path, *texts.files] if isinstance(texts.path, Path) else []
    file.check(inputs + exclusion.files)
    chooser, pool = Chooser(), Pool(Cutter(str(nlp.lang), max_words))
    for text in exclusion.texts():
        pool.annotated.add(text_hash(text))
        chooser.note_annotated(Profile.of_words(nlp.make_doc(text)))
    rows = pool.draw(texts.rows(), sample)
    read = _profiles(file.annotator, rows)
    chosen = []
    for choice in islice(chooser.choose([profile for _, profile in read]), n):
        chosen.append(row := read[choice.index][0])
        row.fields[WHY] = choice.why
    done = list(annotate(nlp, chosen))  # again, as the Docs of a whole pool would fill the memory
    pool.bad_rows += [row for row in rows if row.fault is not None]
    if not done:
        causes = [f"{count:,} x {reason}" for reason, count in pool.passed_over.items()]
        if pool.bad_rows:
            causes.append(pool.describe_bad_rows())
        found = "; ".join(causes) or "none is given"
        raise ShactError(f"There is no text left to suggest ({found}). Name others.")
    left_out = file.write(done)
    return Round(
        [file.writer.finished_doc(row, doc) for row, doc in done], len(read), pool, left_out
    )


def _profiles(annotator: Annotator, rows: list[InputRow]) -> list[tuple[InputRow, Profile]]:
    nlp, read = annotator.nlp, []
    with annotator.setting(candidates=True):
        for batch in batches(tqdm(rows, unit="doc", delay=2, leave=False), _ZONE_CHARS):
            with nlp.memory_zone():
                for row, doc in annotate(nlp, batch):
                    read.append((row, Profile.of_prediction(annotator.adopt(doc), annotator.key)))
    return read
