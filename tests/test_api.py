import ast
import inspect
import re
from pathlib import Path

import pytest

import spacy_shact

PAGE = (Path(__file__).parent.parent / "docs" / "reference" / "python.md").read_text("utf-8")
SHOWN = {
    name: ast.parse(f"def {name}({parameters}): ...").body[0].args
    for name, parameters in re.findall(r"^def (\w+)\((.*?)\) ->", PAGE, re.MULTILINE | re.DOTALL)
}


@pytest.mark.parametrize("name", [name for name in spacy_shact.__all__ if name.islower()])
def test_the_reference_shows_each_functions_parameters_and_defaults(name):
    real, shown = inspect.signature(getattr(spacy_shact, name)).parameters, SHOWN[name]
    names = [argument.arg for argument in (*shown.args, *shown.kwonlyargs)]
    inherited = inspect.signature(spacy_shact.read).parameters.keys() if shown.kwarg else set()
    assert set(names) <= real.keys() <= {*names, *inherited}
    assert [argument.arg for argument in shown.args] == [
        key for key, parameter in real.items() if parameter.kind != parameter.KEYWORD_ONLY
    ]
    for argument, default in zip(shown.kwonlyargs, shown.kw_defaults, strict=True):
        if default is not None:
            assert real[argument.arg].default == ast.literal_eval(default)
