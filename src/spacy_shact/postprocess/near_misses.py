"""The spans that redaction masks beyond a model's results."""

from collections.abc import Mapping

from ..spans.discontinuous import Cuts, MentionKey, pairs

# A span that is a word longer than a sure one scores a little by that alone. So one that reaches
# beyond a better span needs this much, whatever the threshold.
_TO_EXTEND = 0.3


def near_misses(scores: Mapping[MentionKey, float], threshold: float) -> dict[MentionKey, float]:
    """scores: all that a model kept, in any unit of offsets. RETURNS those to be masked."""
    passed = sorted((m for m in scores if scores[m] >= threshold), key=lambda m: -scores[m])
    taken = bytearray(max((mention.end for mention in passed), default=0))
    chosen, extents = {}, set[Cuts]()
    for mention in passed:
        fragments = pairs(mention.cuts)
        is_free = not any(1 in taken[start:end] for start, end in fragments)
        if is_free or mention.cuts in extents or scores[mention] >= _TO_EXTEND:
            chosen[mention] = scores[mention]
            extents.add(mention.cuts)
            for start, end in fragments:
                taken[start:end] = b"\1" * (end - start)
    return chosen
