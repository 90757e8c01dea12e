import pytest
from helpers import clinic


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def people():
    return clinic()


@pytest.fixture
def files(people, tmp_path):
    """`load_cohort`'s options for a small study on disk, which has a pair list in pairs.txt."""
    (tmp_path / "pairs.txt").write_text("snp1\tsnp2\nrs0\trs1\nrs2\trs3\nrs4\trs1\n")
    return people.write("study")
