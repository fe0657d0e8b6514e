"""The files that a comparison reads and writes."""

import json
import re
from pathlib import Path

import pytest
from attrs import evolve

from seek_rpc.compare.cases import read_cases
from seek_rpc.compare.data import Case, with_attempts
from seek_rpc.compare.folder import RunFolder
from seek_rpc.compare.report import page, side_by_side
from seek_rpc.core.errors import SeekError

SAMPLE = RunFolder(Path(__file__).parent / "samples/run-1")


def test_a_case_file_works_as_people_save_it(tmp_path):
    text = '\ufeff{"Task": "Fix\u2028it", "id": 7, "note": 1}\r\n\r\n  \r\n{"task": "Tidy", "check": "make"}'
    (path := tmp_path / "cases.jsonl").write_bytes(text.encode())
    assert read_cases(str(path), "true") == [
        Case(id="7", task="Fix\u2028it", check="true"),
        Case(id="2", task="Tidy", check="make"),
    ]


@pytest.mark.parametrize(
    ("line", "saying"),
    [
        ('{"task": ', "not valid JSON"),
        ('["Fix"]', "a case is an object"),
        ('{"task": " "}', "`task` is required"),
        ('{"task": "Fix", "check": ["make"]}', "`check` must be a string"),
        ('{"task": "Fix", "chekc": "make"}', "Write `check`"),
        ('{"task": "Fix", "id": "a"}', "'a' is in use"),
    ],
)
def test_a_bad_case_is_named_by_its_line(tmp_path, line, saying):
    (path := tmp_path / "cases.jsonl").write_text(f'{{"id": "a", "task": "Fine"}}\n\n{line}\n')
    with pytest.raises(SeekError, match=f"line 3: .*{saying}"):
        read_cases(str(path), None)


def test_stored_data_opens_and_a_newer_version_is_refused(tmp_path):
    run = SAMPLE.load()
    assert [(model.passed, model.checked) for model in run.models] == [(2, 2), (0, 2), (0, 2)]
    assert with_attempts(run, run.attempts) == run

    (tmp_path / "data.json").write_text(json.dumps({"version": 2}))
    with pytest.raises(SeekError, match="newer seek"):
        RunFolder(tmp_path).load()


def test_the_report_keeps_text_as_text_and_loads_nothing():
    run, text = SAMPLE.load(), '"><script>alert(1)</script>'
    first = run.attempts[0]
    file = evolve(first.files[0], path=text, diff=f"@@ -0,0 +1 @@\n+{text}\n")
    attempt = evolve(
        first,
        model=text,
        answer=text,
        error=text,
        denied=(text,),
        files=(file,),
        check=evolve(first.check, output=text),
    )
    html = page(
        with_attempts(evolve(run, cases=(Case(id="1", task=text, check=text),), setup=text), [attempt])
    )

    assert "&lt;script&gt;" in html
    assert "<svg" in html
    assert not re.search(r"<script|<link|src=|url\(|href=\"[^#]", html)


def test_a_diff_is_laid_side_by_side_with_its_line_numbers():
    diff = "--- a/x\n+++ b/x\n@@ -4,3 +4,2 @@\n same\n--- old\n-older\n+new\n"
    diff += "@@ -20 +19 @@\n-a\n\\ No newline\n+b\n"
    rows = [row and [(cell.number, cell.text) for cell in row] for row in side_by_side(diff)]
    assert rows == [
        [(4, "same"), (4, "same")],
        [(5, "-- old"), (5, "new")],
        [(6, "older"), (None, "")],
        None,
        [(20, "a"), (19, "b")],
    ]
