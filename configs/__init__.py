"""The presets. This folder ships as `spacy_shact.configs`."""
