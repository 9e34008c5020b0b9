"""What a wheel holds, and what it must not."""

import re
import zipfile
import zlib
from pathlib import Path
from types import SimpleNamespace

import pytest
import spacy
import srsly
from spacy.kb import InMemoryLookupKB
from spacy.lookups import Lookups
from spacy.training import Example
from thinc.api import Linear

import spacy_shact
from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.exporting import notices
from spacy_shact.exporting.contents import write_package
from spacy_shact.models.encoders.transformer import Origin
from spacy_shact.pipeline.load import load_any_pipeline

from ..encoders import save_encoder
from ..examples import NESTED, bare, blank, examples_of, fit
from ..pipeline.terms.lexicons import marked, term_list
from ..pipeline.test_details import GOLD
from ..released import ARCHIVES, results, unpack
from .fixtures import unlogged

TEXTS = ["Ada left Leeds .", "Ada saw Rome .", *GOLD]


def files_with(pattern, files):
    def plain(name):
        return zlib.decompress(files[name]) if name.endswith("lexicon") else files[name]

    return [name for name in files if pattern.search(plain(name))]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """In int8, of an encoder whose layers we do not know, with the simplest classifier. All that
    training read has "canary" in it."""
    folder = tmp_path_factory.mktemp("canary-ward")
    encoder = Path(save_encoder(folder / "canary-encoder", "deberta-v2", num_hidden_layers=1))
    (encoder / "README.md").write_text("---\nlicense: apache-2.0\n---\nFor the canary ward.")
    (encoder / "NOTICE").write_text("Copyright 2024 The Lab")
    nlp = blank(str(encoder), {"classifier": {"@misc": "spacy-shact.Pooled.v1"}}, threshold=0.05)
    doc = marked("[Ida Canaryson]PER=Ida_Canary left canaryville", nlp)
    gold = [*examples_of(nlp, NESTED[:3]), Example(bare(doc), doc)]
    nlp.get_pipe("shact_spans").initialize(lambda: gold, terms=term_list("Termwich/LOC/Q2"))
    fit(nlp, gold, steps=30, optimizer=nlp.create_optimizer())

    nlp.add_pipe("span_ruler").add_patterns([{"label": "LOC", "pattern": "Rulerton"}])
    (lookups := Lookups()).add_table("lemma_lookup", {"geese": "goose"})
    nlp.add_pipe("lemmatizer", config={"mode": "lookup"}).initialize(lookups=lookups)
    nlp.add_pipe("merge_entities")
    nlp.add_pipe("shact_tidy")
    kb = InMemoryLookupKB(nlp.vocab, 1)
    kb.add_entity("Q3", 1, [1.0])
    kb.add_alias("Aliasby", ["Q3"], [1.0])
    linker = nlp.add_pipe(
        "entity_linker", config={"entity_vector_length": 1, "incl_context": False}
    )
    linker.set_kb(lambda _: kb)
    linker.initialize(lambda: gold)
    nlp.disable_pipe("entity_linker")
    nlp("The canarycache is warm")
    nlp.config["paths"] |= {"train": str(folder / "train.spacy"), "terms": "canary.tsv"}
    nlp.config["corpora"]["dev"]["path"] = "canary.spacy"
    nlp.config["training"]["logger"] = {"@loggers": "canary_logger_from_code.v1"}
    nlp.meta |= {"author": "The\nLab", "run": {"data": str(folder)}}
    nlp.to_disk(folder / "source")  # with all of that in it, as earlier releases saved
    source = spacy.load(folder / "source")
    with unlogged():
        done = spacy_shact.export(source, folder, name="small", precision="int8", version="1.2")
    with zipfile.ZipFile(done.wheel) as wheel:
        files = {name: wheel.read(name) for name in wheel.namelist()}
    nlp = load_any_pipeline(done.wheel, gpu_id=-1)
    return SimpleNamespace(source=source, nlp=nlp, files=files, folder=folder)


def test_no_byte_of_it_is_a_word_or_a_path_from_training(small):
    assert "canaryville" in small.source.vocab.strings
    places = (
        small.folder.parent,
        Path(spacy_shact.__file__).parent,
        Path(spacy.__file__).parents[1],
    )
    leak = re.compile(b"|".join([b"(?i)canary", *(re.escape(bytes(place)) for place in places)]))
    assert files_with(leak, small.files) == []


def test_a_pipeline_of_an_earlier_release_is_cleaned_too(tmp_path):
    """Without the graphs, which are the same for any source."""
    folder = unpack(ARCHIVES[1], tmp_path) / "linked"
    config = (folder / "config.cfg").read_text("utf8")
    config = config.replace("splits = []", r'splits = ["(?<=\\bQuixley)(?=\\p{L})"]')
    config = config.replace("abbreviations = []", 'abbreviations = ["Zorn"]')
    (folder / "config.cfg").write_text(config, "utf8")
    nlp = spacy.load(folder)
    pipe = nlp.get_pipe("shact_spans")
    pipe.model = Linear()
    (package := tmp_path / "en_x").mkdir()
    write_package(nlp, [pipe], package)
    leak = re.compile(rb"(?i)quixley|zorn|byron|rained|linked\.spacy|terms\.csv")
    old, new = (
        {path.name: path.read_bytes() for path in place.rglob("*") if path.is_file()}
        for place in (folder, package / "pipeline")
    )
    assert {"config.cfg", "lexicon", "strings.json"} <= set(files_with(leak, old))
    assert files_with(leak, new) == [] and files_with(re.compile(b"Rome"), new) == ["lexicon"]


def test_terms_patterns_and_a_knowledge_base_still_work(small):
    doc = small.nlp("in Rulerton", disable=["merge_entities"])
    assert [span.text for span in doc.spans["ruler"]] == ["Rulerton"]
    assert small.nlp("geese")[0].lemma_ == "goose"
    kb = small.nlp.get_pipe("entity_linker").kb
    assert [candidate.entity_ for candidate in kb.get_alias_candidates("Aliasby")] == ["Q3"]
    lexicons = (nlp.get_pipe("shact_spans").lexicon for nlp in (small.source, small.nlp))
    assert len({lexicon.to_bytes() for lexicon in lexicons}) == 1


def test_int8_is_near_its_source_and_does_not_depend_on_the_batch(small):
    def run(nlp, texts):
        return list(map(results, nlp.pipe(texts, disable=["merge_entities"])))

    alone = [run(small.nlp, [text])[0] for text in TEXTS]
    assert run(small.nlp, TEXTS) == [pytest.approx(found, abs=1e-5) for found in alone]
    (exact,) = run(small.source, TEXTS[:1])  # which exporting has left as it was
    assert alone[0] == pytest.approx(exact, abs=0.03) and alone[0] != pytest.approx(exact, abs=1e-5)


def test_it_has_the_notices_from_its_encoders_folder(small):
    texts = {
        name.removeprefix("en_small-1.2.dist-info/"): content.decode()
        for name, content in small.files.items()
        if ".dist-info/" in name
    }
    assert "licence is apache-2.0" in texts["licenses/NOTICE"]
    assert "adapter" not in texts["licenses/NOTICE"]
    assert texts["licenses/ENCODER-1.txt"] == "Copyright 2024 The Lab"
    assert "Version 2.0" in texts["licenses/Apache-2.0.txt"] and "MIT" in texts["licenses/LICENSE"]
    assert "Author: The Lab\n" in texts["METADATA"] and "License-File: NOTICE" in texts["METADATA"]
    assert srsly.json_loads(small.files["en_small/meta.json"])["version"] == "1.2"


@pytest.mark.parametrize(
    ("origin", "says", "files"),
    [
        (
            Origin(DEFAULT_ENCODER, has_adapter=True),
            "training started from",
            {"ADAPTER.md", "Apache-2.0.txt"},
        ),
        (
            Origin("roberta-base", "v1"),
            "co/roberta-base at revision v1, whose licence is mit",
            {"ENCODER-1.txt"},
        ),
        (Origin("lab/encoder"), "co/lab/encoder, whose licence is unknown here", set()),
        (None, "a pretrained encoder, whose licence is unknown here", set()),
    ],
)
def test_the_notice_follows_the_encoders_origin(nlp, origin, says, files):
    pipe = nlp.get_pipe("shact_spans")
    pipe.model.network.encoder.origin = origin
    texts = notices.list_notices(nlp, [pipe])
    assert says in texts["NOTICE"] and texts.keys() == files | {"NOTICE", "LICENSE"}
