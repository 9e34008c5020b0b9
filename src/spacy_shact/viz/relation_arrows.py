"""The part of a picture below the bars: an arrow from each relation's head to its tail.

    the mayor of Leeds      met      her father
    ━━━━━━━━━━━━━━━━●━               ━━━━━━━━━━
          PER       │                 ▲  PER
                    └─────────────────┘
                         met 0.91

An arrow ends on the bar itself, which tells nested mentions apart.
"""

from collections import Counter

from ..spans.discontinuous import MentionKey
from .marks import Link
from .span_bars import Anchor, Lanes
from .text_layout import Row

_STUB = 26  # of an arrow whose other end is in another row


def draw_links(links: list[Link], anchors: dict[MentionKey, Anchor], row: Row, top: float) -> Lanes:
    """top: where the bars end."""
    shown = [link for link in links if link.head in anchors or link.tail in anchors]
    lanes, used = Lanes(top + 6 * bool(shown)), Counter[tuple[float, bool]]()

    def meet(mention: MentionKey, other: MentionKey) -> tuple[float, float, int]:
        """RETURNS a free place on the side of the bar that faces the other, and that direction."""
        left, right, y = anchors[mention]
        if other in anchors:
            is_right = sum(anchors[other][:2]) > left + right
        else:
            is_right = (other.start > mention.start) == (row.edges[0] < row.edges[-1])
        edge = right if is_right else left
        inset = 7 + 8 * used[edge, is_right] % max(right - left - 13, 1)
        used[edge, is_right] += 1
        return (right - inset, y, 1) if is_right else (left + inset, y, -1)

    for link in shown:
        head = meet(link.head, link.tail) if link.head in anchors else None
        tail = meet(link.tail, link.head) if link.tail in anchors else None
        ends, caption = [end for end in (head, tail) if end], link.caption
        xs = [x for x, _, _ in ends]
        if len(ends) == 1:
            xs.append(xs[0] + _STUB * ends[0][2])
            caption += f", to “{link.texts[1]}”" if head else f", from “{link.texts[0]}”"
        y = lanes.add(min(xs) - 2, max(xs) + 2, caption, f'fill="{link.colour}"')
        steps = f"M{xs[0]:.0f} {ends[0][1]}V{y}H{xs[1]:.0f}" + f"V{ends[-1][1]}" * (len(ends) - 1)
        dashes = ' stroke-dasharray="4 3"' * (link.kind == "gold")
        parts = [f'<path d="{steps}" fill="none" stroke="{link.colour}" opacity=".6"{dashes}/>']
        if head:
            parts.append(f'<circle cx="{head[0]:.0f}" cy="{head[1] + 3}" r="2.5"/>')
        if tail:
            parts.append(f'<path d="M{tail[0]:.0f} {tail[1] + 1}l3.5 8h-7z"/>')
        lanes.lines.append(f'<g class="relation" fill="{link.colour}">{"".join(parts)}</g>')
    return lanes
