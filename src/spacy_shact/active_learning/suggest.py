"""`suggest`: one round of active learning."""

import os
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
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
from ..pipeline.component import ShactSpans
from ..pipeline.load import find_pipe
from .exclude import Excluded, Exclusion
from .output import SuggestionFile
from .pool import Pool
from .selection import Chooser, Profile, fingerprint

_ZONE_CHARS = 1_000_000  # the vocab forgets the words of the pool after this many characters


@dataclass
class Report:
    """What the command prints."""

    n_read: int = 0  # by the model
    passed_over: Counter[str] = field(default_factory=Counter)  # texts, by reason
    bad_rows: list[Row] = field(default_factory=list)
    not_read: list[str] = field(default_factory=list)  # files
    left_out: Counter[str] = field(default_factory=Counter)  # by the format, for each reason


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
    report: Report | None = None,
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
    report: is filled with counts. Without one, texts that cannot be read give a warning.
    RETURNS new Docs with the model's spans, best first. `doc.user_data` has "why", and "id":
        the text's own, or else its index in `texts`.
    """
    for name, count in (("n", n), ("sample", 1 if sample is None else sample)):
        check_range(name, count, 1)
    pipe, counts = find_pipe(nlp, spans_key), report or Report()
    file = SuggestionFile(output, format, nlp, pipe)
    exclusion = Exclusion(exclude, file.replaced)
    if isinstance(texts, str | os.PathLike):
        collection = Collection(Path(texts), text_key, id_key, keep, encoding, file.replaced)
        file.check([collection.path, *collection.files, *exclusion.files])
        rows, counts.not_read = collection.rows(), collection.not_read
    else:
        file.check(exclusion.files)
        rows = _rows(texts)

    chooser, annotated = Chooser(), set()
    for text in exclusion.texts(text_key=text_key, encoding=encoding, empty=empty):
        annotated.add(fingerprint(text))
        chooser.note_annotated(Profile.of_words(nlp.make_doc(text)))
    pool = Pool(annotated, counts.passed_over, counts.bad_rows).draw(rows, sample)
    read = _profiles(nlp, pipe, pool)
    chosen = []
    for choice in islice(chooser.choose([profile for _, profile in read]), n):
        chosen.append(row := read[choice.index][0])
        row.fields["why"] = choice.why
    done = list(annotate(nlp, chosen))  # again, as the Docs of a whole pool would fill the memory

    counts.n_read = len(read)
    counts.bad_rows += [row for row in pool if row.fault is not None]
    if not done:
        raise _no_text_left(counts)
    counts.left_out = file.write(done)
    if report is None and (bad := counts.bad_rows):
        warnings.warn(
            f"{len(bad):,} bad rows, such as {bad[0].place}: {bad[0].fault}", stacklevel=2
        )
    return [file.writer.described(row, doc) for row, doc in done]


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


def _no_text_left(counts: Report) -> ShactError:
    causes = [f"{count:,} x {reason}" for reason, count in counts.passed_over.items()]
    if bad := counts.bad_rows:
        causes.append(f"{len(bad):,} bad rows, such as {bad[0].place}: {bad[0].fault}")
    found = "; ".join(causes) or "none is given"
    return ShactError(f"There is no text left to suggest ({found}). Name other texts.")
