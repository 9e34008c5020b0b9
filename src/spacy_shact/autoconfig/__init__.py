"""A training config from a corpus; fine-tuning; distillation."""
