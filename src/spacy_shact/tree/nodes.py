from .clustering import list_nodes  # noqa: F401
