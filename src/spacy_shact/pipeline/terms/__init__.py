"""What a pipeline knows by name: its term list, and the concept ids of its gold."""
