from .mention import *  # noqa: F403
