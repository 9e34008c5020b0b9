import shutil

from spacy_shact.fingerprint import fingerprint


def test_a_folder_counts_by_the_names_and_contents_of_its_visible_files(tmp_path):
    (folder := tmp_path / "a" / "sub").mkdir(parents=True)
    (folder / "x.txt").write_text("one")
    before = fingerprint(tmp_path / "a")
    assert fingerprint(shutil.copytree(tmp_path / "a", tmp_path / "b")) == before
    for name in (".lock", "x.pyc"):
        (folder / name).write_text("passed over")
    assert fingerprint(tmp_path / "a") == before
    (folder / "x.txt").write_text("two")
    assert fingerprint(tmp_path / "a") != before
    assert fingerprint(tmp_path / "a", ignore=folder) == fingerprint(
        tmp_path / "b", ignore=tmp_path
    )
    (tmp_path / "b/sub/x.txt").rename(tmp_path / "b/sub/y.txt")
    assert fingerprint(tmp_path / "b") != before


def test_other_parts_count_by_value_and_do_not_run_together():
    assert fingerprint({"a": 1}, "half an emoji \ud83d") == fingerprint(
        {"a": 1}, "half an emoji \ud83d"
    )
    assert fingerprint(1, 23) != fingerprint(12, 3)
