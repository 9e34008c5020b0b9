"""For tools that want a setup.py. The metadata is in pyproject.toml."""

from setuptools import setup

setup()
