"""What the rest of a Doc says of a span, beyond what the network reads with it."""
