"""What the rest of a Doc says of a span, beyond what the network reads with it."""

from ..decode import Rule
from .repeats import follow_repeats
from .short_forms import follow_long_forms

# In their order. A component's `cfg` says under each name whether the rule is "followed".
RULES: dict[str, Rule] = {"abbreviations": follow_long_forms, "repeats": follow_repeats}
