"""What the rest of a Doc says of a span, which the network reads in one sentence."""
