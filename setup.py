"""Finds the packages, as pyproject.toml cannot while one of them lies outside src/."""

from setuptools import find_namespace_packages, setup

setup(
    packages=[
        *find_namespace_packages("src", include=["spacy_shact*"], exclude=["*.egg-info"]),
        "spacy_shact.configs",
    ]
)
