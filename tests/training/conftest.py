import pytest

from spacy_shact.autoconfig.init import InitOptions
from spacy_shact.autoconfig.init import init as write_config

from ..examples import NESTED
from ..released import ARCHIVES, unpack


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    return unpack(ARCHIVES[0], tmp_path_factory.mktemp("released")) / "preset-cpu"


@pytest.fixture
def init(encoder, corpus, tmp_path):
    def init(preset="cpu", texts=NESTED, model=None, dev=("[Byron]PER left [Rome]LOC .",)):
        source = {"from_model": model} if model else {"encoder": encoder}
        options = InitOptions(preset=preset, train=corpus(texts), dev=corpus(dev, "dev"), **source)
        write_config(options, tmp_path / "config.cfg", timed=False)

    return init
