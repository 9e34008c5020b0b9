"""Why `initialize` or `update` refuses a pipeline or its data, with the cure that fits."""

import logging
from collections.abc import Mapping, Sequence

from spacy.language import Language
from spacy.training import Example

from ..batching.protocol import SpanFinder
from ..batching.schema import Schema
from ..errors import ShactError
from ..spans.annotation import Annotation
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


def check_room(name: str, model: SpanFinder, schema: Schema, golds: list[Annotation]) -> None:
    """Refuse gold that the model has no outputs for, unless its architecture never could."""
    traits, new = model.traits(), schema.lacks(golds)
    lacking = [f"the labels {list(new.labels)}"] if new.labels else []
    if model.grows_heads:
        lacking += [f"{key} = {value!r} on {label}" for label, key, value in new.attribute_types]
        lacking += [f"{label!r} from {head} to {tail}" for head, label, tail in new.relation_types]
        if not traits.has_discontinuous and any(gold.has_discontinuous for gold in golds):
            lacking.append("discontinuous mentions")
    if lacking:
        raise ShactError(
            f"'{name}' has no room for {', '.join(lacking[:5])}. Before the first update, call "
            f"nlp.get_pipe({name!r}).adapt(examples) with the whole corpus; for a label, "
            "add_label() will do. To fine-tune with `spacy train`, write the config with `spacy "
            "shact init --from MODEL --train FILE`. A streamed corpus must show each kind of "
            "annotation near its start."
        )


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
