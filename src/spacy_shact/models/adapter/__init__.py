"""The pretrained adapters that new English models start from. README.md is their model card."""
