"""`driftd compare`."""

import itertools
import json
import os
from pathlib import Path

import pytest

from benchmarks.gate import SHOP

PUBLIC = os.environ.get("DRIFTD_TEST_PUBLIC_CORPUS")
public = pytest.mark.skipif(not PUBLIC, reason="DRIFTD_TEST_PUBLIC_CORPUS does not name the public recordings")


@pytest.fixture
def compare(project):
    (project.folder / "driftd.yaml").unlink()

    def run(old, new, *options, code):
        paths = [
            project.write(f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
            if isinstance(rows, list)
            else rows
            for name, rows in (("old", old), ("new", new))
        ]
        return project.json("compare", *paths, *options, code=code)

    return run


def rows(count, failing=(), **more):
    return [{"case": n, "answer": "Text.", "passed": n not in failing, **more} for n in range(count)]


def test_a_fall_is_a_regression_with_mcnemars_exact_p_value(compare):
    result = compare(rows(40, [39]), rows(40, range(14)), code=1)
    (finding,) = result["findings"]
    assert (result["status"], finding["before"], finding["after"]) == ("regression", 39 / 40, 26 / 40)
    assert finding["p_value"] == pytest.approx(16 / 2**15)
    assert finding["interval"][0] < -13 / 40 < finding["interval"][1] < 0
    assert (result["passed"], result["failed"], result["calls"]) == (26, 14, 0)
    assert not any(case["regressed"] for case in result["cases"])


def test_a_gain_is_drift_with_an_improvement(compare):
    result = compare(rows(40, range(14)), rows(40), code=1)
    assert (result["status"], result["improved"]) == ("drift", True)
    assert result["findings"][0]["summary"].startswith("An improvement")


def test_flips_both_ways_and_identical_files_are_no_finding(compare):
    assert compare(rows(40, range(8)), rows(40, range(8, 18)), code=0)["findings"] == []
    assert compare(rows(1), rows(1), code=0)["levels"][0]["p_value"] == 1


def test_a_tag_can_fall_while_the_whole_stays_level(compare):
    old, new = (
        [{**row, "tags": ["refunds" if row["case"] < 20 else "tone"]} for row in rows(40, failing)]
        for failing in (range(20, 35), range(15))
    )
    result = compare(old, new, code=1)
    assert [(each["kind"], each["subject"]) for each in result["findings"]] == [
        ("regression", "refunds"),
        ("drift", "tone"),
    ]


@pytest.mark.parametrize(("score", "status"), [(0.5, "regression"), (0.75, "ok"), (1.0, "drift")])
def test_a_score_counts_from_a_tenth(compare, score, status):
    old, new = ([{"id": n, "score": value} for n in range(30)] for value in (0.8, score))
    assert compare(old, new, code=int(status != "ok"))["status"] == status


def test_ungraded_answers_are_compared_by_their_form(compare):
    old, new = ([{"id": n, "output": form % n} for n in range(30)] for form in ('{"a": %d}', '```json\n{"a": %d}\n```'))
    result = compare(old, new, code=1)
    assert result["status"] == "drift"
    assert any(
        "100% of answers are JSON with the keys a in code fences" in each["summary"] for each in result["findings"]
    )


def test_spellings_of_a_tag_are_one_tag(compare):
    levels = compare(rows(3, tags="tone"), rows(3, tags=["Tone", "ｔｏｎｅ"]), code=0)["levels"]
    assert [(level["tag"], level["cases"]) for level in levels] == [(None, 3), ("tone", 3)]


def test_errors_are_not_failures(compare):
    new = [{"case": n, "answer": None, "passed": False, "error": "HTTP 500"} for n in range(30)]
    result = compare(rows(30), new, code=3)
    assert (result["failed"], result["errors"]) == (0, 30)
    assert compare(rows(30), rows(30)[:18] + new[18:], code=0)["levels"][0]["cases"] == 18


@pytest.mark.parametrize(
    ("answer", "reference", "passed"),
    [
        ('{"Answer": "B"}', "(B)", True),
        ("It is PARIS.", "Paris", True),
        ("I do not know", "no", False),
        ("It is 42.5", "42", False),
        ("It is -4", "4", False),
        ("It is 42.", 42, True),
        ("答案是北京。", "北京", True),
    ],
)
def test_an_answer_passes_if_it_has_its_references_words(compare, answer, reference, passed):
    old = [{"id": 1, "answer": "?", "expected": reference}]
    assert compare(old, [{"id": 1, "answer": answer}], code=0)["passed"] == passed


def test_a_spreadsheet_reads_as_json_lines_do(compare, project):
    lines = [f"{n};Text.;{'FALSE' if n < 14 else 'Yes'};0,5" for n in range(40)]
    sheet = project.write("new.csv", "\ufeffMarch answers\r\n\r\nCase ID;Output;Correct;Score\r\n" + "\r\n".join(lines))
    old = rows(40, score=0.5)
    assert compare(old, sheet, code=1)["levels"] == compare(old, rows(40, range(14), score=0.5), code=1)["levels"]


def test_rows_are_selected_and_repeated_ids_told_apart(compare):
    both = [
        {"task": task, "id": n, "input": f"{task} {n}", "version": version, "passed": version == "0314" or task == "a"}
        for task, version, n in itertools.product("ab", ("0314", "0613"), range(20))
    ]
    sides = ("--old-where", "version=0314", "--new-where", "Version = 0613")
    assert "has another input on line 1" in compare(both, both, *sides, code=2)["errors"][0]
    assert compare(both, both, *sides, "--where", "task=a", code=0)["passed"] == 20
    result = compare(both, both, *sides, "--id-column", "task", "--id-column", "id", "--tag-column", "task", code=1)
    assert [each["subject"] for each in result["findings"]] == ["", "b"]


@pytest.mark.parametrize(
    ("new", "options", "cause"),
    [
        ([], [], "new.jsonl: has no rows"),
        ([{"case": 0, "passed": "maybe"}], [], "new.jsonl:1: passed: must be true or false"),
        ([{"case": 0, "score": "1,234"}], [], "new.jsonl:1: score: must be a number"),
        ([{"case": 0, "score": "nan"}], [], "must be a number"),
        ([{"answer": "Text."}], [], "does not say which case"),
        ([{"case": 0, "reply": "Text."}], [], "--answer-column"),
        ([{"case": "other", "answer": "Text."}], [], "no case in common"),
        (rows(3, version="2"), ["--new-where", "version=3"], "version has '2'"),
        (rows(3, version="2"), ["--new-where", "verson=2"], "did you mean 'version'"),
        (rows(3), ["--where", "version"], "COLUMN=VALUE"),
        (rows(3, reference="maybe"), ["--choices", "yes,no"], "not among --choices"),
    ],
)
def test_bad_input_names_its_cause(compare, new, options, cause):
    assert cause in compare(rows(3), new, *options, code=2)["errors"][0]


def test_checks_that_need_a_model_are_refused(compare, project):
    project.write("judged.yaml", "- {id: 0, input: Hi, checks: [{type: llm-rubric, value: Kind.}]}")
    assert "makes no calls" in compare(rows(3), rows(3), "--cases", "judged.yaml", code=2)["errors"][0]


def test_the_shop_recordings_are_graded_by_their_cases(compare, project):
    base, graded = SHOP / "answers/base.jsonl", ("--cases", SHOP / "cases.jsonl")
    result = compare(base, SHOP / "answers/4-bit.jsonl", *graded, code=1)
    assert [each["subject"] for each in result["findings"] if each["kind"] == "regression"] == ["", "triage", "format"]
    lines = [json.loads(line) for line in base.read_text(encoding="utf-8").splitlines()]
    halves = ([{**line, "answers": line["answers"][start::2]} for line in lines] for start in (0, 1))
    assert compare(*halves, *graded, code=0)["findings"] == []
    assert "overall" in project.cli("compare", base, base, *graded).stdout


@public
@pytest.mark.parametrize(
    ("model", "march", "expected"),
    [("gpt-4", "0314", (0.84, 0.511, "regression", False)), ("gpt-3.5-turbo", "0301", (0.496, 0.762, "drift", True))],
)
def test_llmdrift_primes(compare, model, march, expected):
    path = Path(PUBLIC, "llmdrift-prime.jsonl").absolute()
    chosen = ("--where", f"model={model}", "--old-where", f"version={march}", "--new-where", "version=0613")
    result = compare(path, path, *chosen, "--choices", "yes,no", code=1)
    assert (result["old"]["pass_ratio"], result["new"]["pass_ratio"], result["status"], result["improved"]) == expected


@public
def test_an_unchanged_gpt4o_gives_at_most_one_finding_in_140_pairs(project):
    runs = {}
    for line in Path(PUBLIC, "gpt4o-unchanged.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        runs.setdefault(row["task"], {}).setdefault(row["run"], []).append(line)
    results = []
    for task in runs.values():
        paths = [project.write(f"run{number}.jsonl", "\n".join(lines)) for number, lines in task.items()]
        results += [project.cli("compare", *pair, "--json").json for pair in itertools.permutations(paths, 2)]
    assert len(results) == 140
    assert all(0.4 < result["new"]["pass_ratio"] < 1 for result in results)
    assert sum(len(result["findings"]) for result in results) <= 1


@pytest.mark.parametrize(
    "total", ["Total,,2", "TOTAL:,12,2", ",Grand Total,2", "Average,,67%", "total,,1", "Summe,,=SUM(C2:C4)"]
)
def test_a_spreadsheets_total_is_no_case(project, compare, total):
    path = project.write("answers.csv", f"id,answer,passed\n1,Total,1\n{total}\nmean,5,0\nsum,7,1\n")
    result = compare(path, path, code=0)
    assert (result["passed"], result["failed"], result["errors"]) == (2, 1, 0)
