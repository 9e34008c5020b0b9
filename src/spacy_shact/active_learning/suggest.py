"""`suggest`: one round of active learning."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc
from tqdm.auto import tqdm

from ..bulk.inputs import Collection
from ..bulk.isolate_errors import annotate
from ..bulk.rows import Row, as_json, batches
from ..convert.unfinished import Empty
from ..errors import ShactError, check_range
from ..formats.base.export import WHY
from ..pipeline.component import ShactSpans
from .exclude import Excluded, Exclusion
from .output import SuggestionFile
from .pool import Pool
from .selection import Chooser, Profile, fingerprint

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
    texts: Iterable[str | Doc] | str | os.PathLike[str],
    n: int = 100,
    *,
    exclude: Excluded = (),
    sample: int | None = None,
    output: str | os.PathLike[str] | None = None,
    format: str | None = None,
    empty: Empty | None = None,
    text_key: str = "text",
    id_key: str | None = None,
    keep: Sequence[str] = (),
    encoding: str = "utf-8",
    spans_key: str | None = None,
) -> list[Doc]:
    """Choose the `n` texts that are most worth annotating next.

    nlp: a trained pipeline.
    texts: strings or Docs, or the path of a file or a folder that `apply` reads.
    exclude: what is annotated already: Docs, texts or paths of what `convert` reads.
    sample: choose from only this many texts, drawn at random.
    output, format: also write the choice there, for an annotation tool.
    empty: how to read an export in `exclude` that looks unfinished, as for `convert`.
    text_key, id_key, keep, encoding: how to read a path, as for `apply`.
    spans_key: that of the component, if the pipeline has several.
    RETURNS new Docs with the model's spans, best first. `doc.user_data` has "why", and "id":
        the text's own, or else its index in `texts`. Texts that cannot be read give a warning.
    """
    for name, count in (("n", n), ("sample", 1 if sample is None else sample)):
        check_range(name, count, 1)
    file = SuggestionFile(output, format, nlp, spans_key)
    source: Collection | Iterable[str | Doc]
    if isinstance(texts, str | os.PathLike):
        source = Collection(Path(texts), text_key, id_key, keep, encoding, file.replaced)
    else:
        source = texts
    exclusion = Exclusion(exclude, text_key, encoding, empty, file.replaced)
    chosen = choose_round(nlp, source, n, exclusion, sample, file)
    if chosen.pool.bad_rows:
        warnings.warn(chosen.pool.describe_bad_rows(), stacklevel=2)
    return chosen.docs


def choose_round(
    nlp: Language,
    texts: Collection | Iterable[str | Doc],
    n: int,
    exclusion: Exclusion,
    sample: int | None,
    file: SuggestionFile,
) -> Round:
    inputs = [texts.path, *texts.files] if isinstance(texts, Collection) else []
    file.check(inputs + exclusion.files)
    chooser, pool = Chooser(), Pool()
    for text in exclusion.texts():
        pool.annotated.add(fingerprint(text))
        chooser.note_annotated(Profile.of_words(nlp.make_doc(text)))
    rows = pool.draw(texts.rows() if isinstance(texts, Collection) else _rows(texts), sample)
    read = _profiles(nlp, file.pipe, rows)
    chosen = []
    for choice in islice(chooser.choose([profile for _, profile in read]), n):
        chosen.append(row := read[choice.index][0])
        row.fields[WHY] = choice.why
    done = list(annotate(nlp, chosen))  # again, as the Docs of a whole pool would fill the memory
    pool.bad_rows += [row for row in rows if row.fault is not None]
    if not done:
        causes = [f"{count:,} x {reason}" for reason, count in pool.passed_over.items()]
        found = "; ".join(causes + [pool.describe_bad_rows()] if pool.bad_rows else causes)
        raise ShactError(
            f"There is no text left to suggest ({found or 'none is given'}). Name others."
        )
    left_out = file.write(done)
    return Round([file.writer.described(row, doc) for row, doc in done], len(read), pool, left_out)


def _rows(texts: Iterable[str | Doc]) -> Iterator[Row]:
    if isinstance(texts, Doc | dict) or not isinstance(texts, Iterable):
        raise ShactError(f"texts is a {type(texts).__name__}. Pass a list of texts, or a path.")
    for index, text in enumerate(texts):
        row = Row(f"texts[{index}]", None, index)
        if isinstance(text, Doc):
            row.id = as_json(text.user_data.get("id", index))
        if isinstance(text, str | Doc):
            row.set_content(text)
        else:  # such as the NaN of a dataframe's empty cell
            row.fault = f"this is {text!r:.40}, and neither a string nor a Doc"
        yield row


def _profiles(nlp: Language, pipe: ShactSpans, rows: list[Row]) -> list[tuple[Row, Profile]]:
    read = []
    setting, pipe.set_candidates = pipe.set_candidates, True
    try:
        for batch in batches(tqdm(rows, unit="doc", delay=2, leave=False), _ZONE_CHARS):
            with nlp.memory_zone():
                for row, doc in annotate(nlp, batch):
                    read.append((row, Profile.of_prediction(doc, pipe.spans_key)))
    finally:
        pipe.set_candidates = setting
    return read
