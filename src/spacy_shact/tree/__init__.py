"""Clustering, tree losses and candidates: tensors in, tensors out."""
