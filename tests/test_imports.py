import subprocess
import sys
from importlib import import_module
from importlib.metadata import distribution
from pathlib import Path

import catalogue
import pytest

import spacy_shact

OTHER_PIPELINE = """
import sys, spacy
nlp = spacy.blank("en")
nlp.add_pipe("sentencizer")
nlp("Ada left.")
print(sum(name.startswith("spacy_shact") for name in sys.modules))
nlp.add_pipe("shact_spans")
print(nlp.pipe_names[-1])
"""


def test_being_installed_costs_other_pipelines_few_modules():
    output = subprocess.check_output([sys.executable, "-c", OTHER_PIPELINE], text=True)
    n_modules, added = output.split()
    assert 0 < int(n_modules) <= 40
    assert added == "shact_spans"


def test_every_registered_block_has_its_entry_point():
    """Nothing else imports a block's module, so a config could not name it."""
    package = Path(spacy_shact.__file__).parent
    for file in package.rglob("*.py"):
        if "@registry." in file.read_text("utf8"):
            import_module(".".join(file.relative_to(package.parent).with_suffix("").parts))
    registered = {
        ("_".join(path[:-1]), path[-1]): function
        for path, function in catalogue.REGISTRY.items()
        if path[-1].startswith("spacy-shact.") and "Exported" not in path[-1]
    }
    points = distribution("spacy-shact").entry_points
    listed = {(p.group, p.name): p.load() for p in points if p.name.startswith("spacy-shact.")}
    listed.pop(("spacy_tokenizers", "spacy-shact.Tokenizer.v1"))  # it has only the entry point
    assert listed == registered


def test_each_public_name_is_there_and_no_other():
    assert all(getattr(spacy_shact, name).__name__ == name for name in spacy_shact.__all__)
    assert set(spacy_shact.__all__) <= set(dir(spacy_shact))
    with pytest.raises(AttributeError, match="predict"):
        spacy_shact.predict  # noqa: B018
