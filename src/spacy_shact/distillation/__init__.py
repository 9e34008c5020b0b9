"""Learning from a teacher: a pipeline, a term list, or texts that a model has labelled."""
