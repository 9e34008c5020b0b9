"""Tensors of a batch, and the layers that all networks use."""
