"""The manual's commands and code run, in the order of reading, and its links and references hold."""

import dataclasses
import re
import runpy
import shlex
from pathlib import Path

import pytest
from helpers import ROOT, annotated, append_settings, run, tones, write_audio

import raven_katydid
from raven_katydid.cli import main

DOCS = ROOT / "docs"
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *sorted(DOCS.glob("*.md"), key=lambda page: (page.stem != "tutorial", page.stem)),
]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def lay_out_recordings():
    for folder in ("caged", "annotated", "test-nights", "archive/creek"):
        for hour in range(2):
            annotated(Path(folder, f"20240301_2{hour}0000.wav"), [(1, 2, "cricket"), (4, 5, "cricket")])
    for number, folder in enumerate(["clips/bird", "clips/absent", "test-clips/bird", "test-clips/absent", "insects"]):
        write_audio(Path(folder, f"{number}.wav"), tones(1, [(0.2, 0.5)] * ("bird" in folder), seed=number))


def do_what_the_reader_would(command, folder):
    if command == "init":  # and keep the training short
        clips = 200 if folder == "study" else 4
        append_settings(Path(folder), f"epochs = 1\nsegments_per_epoch = {clips}\nbatch_size = 4")
    if command == "sample":
        table = Path("field-sample/sample.selections.txt")
        table.write_text(table.read_text().replace("\t\t", "\tbird\t", 1).replace("\t\t", "\tabsent\t"))


def test_every_command_and_python_block_in_the_manual_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lay_out_recordings()
    done = set()
    for page in PAGES:
        for line in (line for block in blocks(page, "sh") for line in block.splitlines()):
            program, *arguments = shlex.split(line, comments=True)
            # .ci/installs.py runs the demo and the lines that install.
            if program == "raven-katydid" and arguments[0] != "demo" and line not in done:
                result = run(*arguments)
                assert result.exit_code == 0, f"{page.name}: {line}\n{result.output}"
                do_what_the_reader_would(*arguments[:2])
                done.add(line)
    assert {line.split()[1] for line in done} == main.commands.keys() - {
        "demo",
        "browse",
    }  # which runs until it is stopped
    for code in (code for page in PAGES for code in blocks(page, "python")):
        exec(code, {})
    assert Path("crickets.csv").exists()


def test_the_settings_that_the_reference_shows_are_accepted(tmp_path):
    from raven_katydid.project.folder import load_project

    annotated(tmp_path / "a.wav", [(1, 2, "cricket")])
    raven_katydid.init(tmp_path, focal=tmp_path)
    append_settings(tmp_path, "\n".join(blocks(DOCS / "project-file.md", "toml")))
    assert len(load_project(tmp_path).settings.experiment.scenario) == 2


def test_the_references_are_up_to_date():
    assert (DOCS / "commands.md").read_text("utf-8") == runpy.run_path(str(DOCS / "write_commands.py"))["page"]()
    for name in main.commands:
        result = getattr(raven_katydid, name).__annotations__["return"]
        if dataclasses.is_dataclass(result):
            fields = ", ".join(f"`{field.name}`" for field in dataclasses.fields(result))
            assert f"| `{name}` | {fields} |" in (DOCS / "python.md").read_text("utf-8")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
