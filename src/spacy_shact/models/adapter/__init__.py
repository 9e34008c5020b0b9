"""The pretrained adapter that new English models start from. README.md is its model card."""
