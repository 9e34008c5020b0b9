"""Our commands on an exported pipeline, however it is named."""

import gc
from pathlib import Path

import pytest

from spacy_shact import ShactError
from spacy_shact.pipeline.load import is_exported, load_pipeline

from ..released import results

TEXT = "Ada met the mayor of Leeds"


def load(model, **options):
    return load_pipeline(model, spans_key=None, gpu_id=-1, **options)


def test_an_export_is_named_by_its_package_its_wheel_or_its_folder(exported):
    package = exported.site / "en_rich"
    expected = pytest.approx(results(exported.source(TEXT)), abs=1e-4)
    for model in ("en_rich", exported.wheel, str(package), package / "pipeline"):
        nlp, pipe = load(model)
        assert is_exported(nlp) and pipe is nlp.get_pipe("shact_spans")
        assert results(nlp(TEXT)) == expected
    assert not is_exported(exported.source)


def test_a_wheel_is_unpacked_only_while_it_is_used(exported):
    nlp = load(exported.wheel)[0]
    folder = Path(nlp.config["components"]["shact_spans"]["model"]["folder"])
    assert folder.is_dir()
    del nlp
    gc.collect()
    assert not folder.exists()


def test_another_precision_and_a_broken_wheel_are_refused(exported, tmp_path):
    for model in ("en_rich", exported.wheel):
        with pytest.raises(ShactError, match="exported in fp32, and cannot run in int8"):
            load(model, precision="int8")
    (cut := tmp_path / exported.wheel.name).write_bytes(exported.wheel.read_bytes()[:5000])
    with pytest.raises(ShactError, match="not a whole wheel"):
        load(cut)
