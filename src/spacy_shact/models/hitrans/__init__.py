"""HiTRANS: word fusion, the stack of spans and its tagger."""
