"""Files with the shapes of real exports, through the API and the command line."""

import pandas as pd
import pytest
from click.testing import CliRunner

from factorgraph.crowd import InputError, aggregate, load
from factorgraph.crowd.cli import commands

TAGS = ["billing|bug", "bug", "bug|ui"]
OWN_SERVERS = "ls_own_server_ann.csv ls_own_server_bob.csv ls_own_server_cy.csv"


def labels(result):
    return result.labels.label.tolist()


def sizes(result):
    return [result.summary[name] for name in ("items", "workers", "judgments")]


RIGHT = [
    ("ls_answer_called_feedback.csv", {}, labels, ["good", "bad", "good"]),
    ("ls_rating.csv", {}, labels, pytest.approx([5, 1, 4, 5], abs=0.4)),
    (
        "ls_review_rejected.json",
        {},
        lambda r: (labels(r)[0], r.summary["reading"]["left_out"]),
        ("cat", {"rejected": 2}),
    ),
    (OWN_SERVERS, {"worker_per_file": True}, sizes, [3, 3, 9]),
    ("ls_object.json ls_object.csv", {}, sizes, [2, 3, 6]),
    ("ls_old_completions.json", {}, sizes, [1, 3, 3]),
    ("ls_tags.csv", {}, labels, TAGS),
    ("ls_spans.json", {}, lambda r: r.labels[["start", "end", "label"]].to_numpy().tolist(), [[0, 3, "PER"]] * 3),
    ("tags_commas.csv", {}, labels, TAGS),
    ("tags_commas.csv", {"kind": "multi"}, labels, TAGS),
    ("tags_long.csv", {"kind": "multi"}, labels, TAGS),
    ("mturk_task_answers.csv", {}, labels, ["cat", "dog", "cat", "dog"]),
    ("mturk_radio.csv", {}, labels, ["cat", "dog", "cat", "dog"]),
    ("prodigy_two_questions.jsonl", {}, labels, ["happy", "sad", "sport", "money"]),
    ("prodigy_none_apply.jsonl", {}, labels, ["", "spam", "rude"]),
    ("toloka_first_pool.tsv toloka_second_pool.tsv", {}, sizes, [3, 3, 7]),
    ("toloka_array.tsv", {}, labels, ["cat|dog", "cat"]),
    ("toloka_gold.tsv", {"label_column": ["result"]}, labels, ["cat", "dog", "cat", "dog"]),
    (
        "zooniverse.csv",
        {},
        lambda r: r.labels.label.to_dict(),
        {"100:T0": "Yes", "100:T1": "No", "101:T0": "No", "101:T1": "No"},
    ),
    ("zooniverse_flat.csv", {}, labels, ["DEER", "FOX", "DEER"]),
    ("argilla.jsonl", {}, sizes, [3, 3, 9]),
    ("qualtrics.csv", {}, sizes, [3, 8, 24]),
    (
        "two_questions.csv",
        {"label_column": ["medium", "angry"]},
        lambda r: r.agreement().round(3).tolist(),
        [1, -0.015],
    ),
    ("wide_no_id.csv", {"wide": True}, lambda r: [*sizes(r), round(r.agreement(), 3)], [8, 3, 24, 0.627]),
    ("rules_minus_one.csv", {}, lambda r: r.dataset.labels.to_pylist(), ["0", "1"]),
    (
        "one_class.csv",
        {"items": "one_class_items.csv"},
        lambda r: r.labels.confidence.isna().tolist(),
        [False, False, True],
    ),
    ("hidden_sheet.xlsx", {}, labels, ["cat", "dog"]),
    ("short_gb18030.csv", {"encoding": "gb18030"}, lambda r: set(labels(r)), {"正面", "负面"}),
]


def command(files, keywords, out):
    line = ["aggregate", *files.split(), "--out", str(out)]
    for name, given in keywords.items():
        for value in given if isinstance(given, list) else [given]:
            line += [f"--{name.replace('_', '-')}", *[value] * (value is not True)]
    return CliRunner().invoke(commands, line, catch_exceptions=False)


@pytest.fixture(autouse=True)
def in_the_field(shared, monkeypatch):
    monkeypatch.chdir(shared / "inputs/field")


@pytest.mark.parametrize(("files", "keywords", "seen", "expected"), RIGHT, ids=[row[0] for row in RIGHT])
def test_it_gives_its_right_result(files, keywords, seen, expected, tmp_path):
    assert seen(aggregate(files.split(), **keywords)) == expected
    assert command(files, keywords, tmp_path / "out").exit_code == 0
    assert seen(load(tmp_path / "out")) == expected


@pytest.mark.parametrize(
    ("files", "cause"),
    [(OWN_SERVERS, "--worker-per-file"), ("tsv_quotes.tsv", "row 2: a quote"), ("short_gb18030.csv", "--encoding")],
)
def test_it_is_refused_with_the_cause(files, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        aggregate(files.split())
    done = command(files, {}, tmp_path / "out")
    assert done.exit_code == 1 and cause in done.output


def test_each_judges_interval_is_in_line_with_random_gold(tmp_path):
    gold = pd.read_csv("judges_gold.csv", index_col=0).iloc[:, 0]
    on_gold = pd.read_csv("judges.csv", index_col=0).loc[gold.index].eq(gold, axis=0).mean()
    command("judges.csv", {"gold": "judges_gold.csv"}, tmp_path / "out")
    for result in aggregate("judges.csv", gold="judges_gold.csv"), load(tmp_path / "out"):
        assert on_gold.between(result.workers.accuracy_low, result.workers.accuracy_high).all()
