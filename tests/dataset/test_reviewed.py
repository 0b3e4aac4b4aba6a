import pytest
from reviewing import give_verdicts, results_of

import raven_katydid
from raven_katydid import KatydidError
from raven_katydid.dataset.sources import survey
from raven_katydid.project.folder import load_project


@pytest.fixture
def results(tmp_path):
    """Its first call is confirmed, and makes the project `study`."""
    folder = results_of(tmp_path, [("a/1", "bat", 1, 1.2), ("b/2", "bat", 2, 2.2)], with_audio=True)
    give_verdicts(folder, ["y"])
    raven_katydid.init(tmp_path / "study", verdicts=folder)
    return folder


def test_later_verdicts_count_though_they_are_of_another_site(results, tmp_path):
    give_verdicts(results, ["y", "y"])
    settings = load_project(tmp_path / "study").settings
    assert [one.path.parent.name for one in survey(settings.source, settings.classes).recordings] == ["a", "b"]


def test_verdicts_that_cannot_be_read_leave_the_project_as_it_was(results, tmp_path):
    before, table = (tmp_path / "study/project.toml").read_bytes(), give_verdicts(results, ["yse"], tmp_path / "v.txt")
    with pytest.raises(KatydidError, match=r"v\.txt, line 2"):
        raven_katydid.train(tmp_path / "study", verdicts=table)
    assert (tmp_path / "study/project.toml").read_bytes() == before
