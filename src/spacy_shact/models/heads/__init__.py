"""What both architectures predict from the encoder's states."""
