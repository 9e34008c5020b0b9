"""The classifiers that label a tree's nodes."""
