"""Why `initialize` refuses a pipeline or its data, with the cure that fits."""

import logging
from collections.abc import Mapping, Sequence

from spacy.language import Language
from spacy.training import Example

from ..errors import ShactError
from ..spans.keys import ENTS, span_keys
from ..spans.provenance import is_predicted

logger = logging.getLogger("spacy")


def check_gold(
    name: str, examples: Sequence[Example], spans_key: str, source: str, has_labels: bool
) -> None:
    keys = span_keys(example.reference for example in examples)
    if has_labels and not (source == "spans" and keys and spans_key not in keys):
        return
    place = "in doc.ents" if source == ENTS else f"under {spans_key!r}"
    cures = []
    if set(keys) - {spans_key} or (keys and source == ENTS):
        cures.append("set spans_key to one of these keys, with gold_source 'auto' or 'spans'")
    if source != ENTS and any(example.reference.ents for example in examples):
        cures.append("set gold_source to 'ents' to learn from doc.ents")
    cure = ", or ".join(cures) or "give it annotated examples, or call add_label() first"
    raise ShactError(
        f"'{name}' has no labels to learn: no training Doc has spans {place}. "
        f"Span keys in the data: {keys}. To train it, {cure}."
    )


def check_not_predicted(name: str, examples: Sequence[Example], key: str, has_gold: bool) -> None:
    """A model's output that nobody has corrected is not trained on. key: or `ENTS`."""
    if n_predicted := sum(is_predicted(example.reference, key) for example in examples):
        message = (
            f"'{name}' cannot learn from {n_predicted:,} of its {len(examples):,} examples: they "
            "are a model's output, which nobody has corrected. Correct them, or accept them as "
            "they are with `spacy_shact.read(docs, unfinished=True)` or `convert --unfinished`."
        )
        if not has_gold:
            raise ShactError(message)
        logger.warning("%s", message)


def check_other_instances(nlp: Language, name: str, keys: Mapping[str, str]) -> None:
    """All instances score as `shact_*`, and the last one, frozen or not, would win.

    keys: the spans_key of each instance, by name, in the pipeline's order.
    """
    later = list(keys)[list(keys).index(name) + 1 :]
    rivals = [other for other in keys if other != name and other in (*nlp.pipe_names, *later)]
    for other in rivals:
        if keys[other] == keys[name]:
            raise ShactError(
                f"'{name}' and '{other}' both write doc.spans[{keys[name]!r}]. "
                "Give each its own spans_key."
            )
    weights = nlp.config["training"]["score_weights"]
    if rivals and any(weights.get(f"shact_{measure}") for measure in "prf"):
        scores = " and ".join(f"spans_{keys[pipe]}_f" for pipe in [name, *rivals])
        raise ShactError(
            "With several shact_spans components, shact_f, shact_p and shact_r do not say "
            "whose score they are. In [training.score_weights], set them to null, and put "
            f"the weight on {scores}."
        )
