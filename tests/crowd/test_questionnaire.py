import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from factorgraph.crowd import InputError, aggregate, load
from factorgraph.crowd.cli import commands

NAMES = ["pet", "tags"]


@pytest.fixture(scope="module")
def table():
    rng, item = np.random.default_rng(0), np.repeat(np.arange(40), 3)
    pet = np.where(rng.random(120) < 0.85, item % 2, 1 - item % 2)
    tags = np.array(["a|b", "a", "b", ""])[item % 4]
    return pd.DataFrame(
        {
            "item": [f"i{n}" for n in item],
            "worker": list("uvw") * 40,
            "pet": np.array(["cat", "dog"])[pet],
            "tags": tags,
        }
    )


@pytest.fixture(scope="module")
def result(table):
    return aggregate(table, label_column=NAMES)


def test_each_question_is_what_it_would_be_alone(table, result):
    long = table.melt(["item", "worker"], var_name="asked", value_name="label")
    assert_frame_equal(aggregate(long, question_column="asked").labels, result.labels)
    for name in NAMES:
        alone = aggregate(table, label_column=name)
        assert result[name].kind == alone.kind and result.agreement()[name] == pytest.approx(alone.agreement())
        assert_frame_equal(result[name].labels.rename(index=lambda own: own.split(":")[0]).sort_index(), alone.labels)
        assert_frame_equal(aggregate(long, question_column="asked", question=name).labels, alone.labels)
    assert set(result.probabilities.query("question == 'pet'").label) == {"cat", "dog"}


@pytest.mark.parametrize(
    "gold",
    [
        {"i0:pet": "dog", "i0:tags": "b"},
        {"item": ["i0", "i0"], "question": NAMES, "label": ["dog", "b"]},
        {"item": ["i0"], "pet": ["dog"], "tags": ["b"]},
    ],
)
def test_gold_reaches_its_own_question(table, result, gold):
    for own in aggregate(table, gold=gold, label_column=NAMES), result.update(gold=gold):
        assert own.labels.label[["i0:pet", "i0:tags"]].tolist() == ["dog", "b"] and len(own.labels) == 80
    assert result.evaluate(gold).loc["pet", "auto"].accuracy == 0


def test_a_text_serves_every_question_and_bare_gold_is_refused(table):
    texts = pd.DataFrame({"item": ["i0"], "text": ["hello"]})
    assert all(own.dataset.text[0].as_py() == "hello" for own in aggregate(table, texts, label_column=NAMES).values())
    with pytest.raises(InputError, match="which question"):
        aggregate(table, gold={"i0": "dog"}, label_column=NAMES)


def test_it_saves_and_carries_on(table, result, tmp_path):
    aggregate(table[:60], label_column=NAMES).save(tmp_path / "out", "parquet")
    half = load(tmp_path / "out")
    assert_frame_equal(half.update(table[60:], label_column=NAMES).labels, result.labels)
    assert set(half.predict(table[60:], label_column="pet").labels.question) == {"pet"}
    with pytest.raises(AttributeError, match=r"result\['pet'\].confusion"):
        half.confusion()


def test_every_command_runs(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table.to_csv("labels.csv", index=False)
    flags = "--label-column pet --label-column tags"
    for line, expected in [
        (f"aggregate labels.csv --out out {flags}", "Question 'tags', with agreement 1.000"),
        ("report out --gold out/labels.csv", "report.html"),
        (f"aggregate labels.csv --out out {flags}", "2 questions"),
        ("evaluate out --gold out/labels.csv", "tags"),
        ("inspect out", "Question tags"),
        ("inspect out --question pet --worker u", "Confusion matrix"),
        ("inspect out --item i3:tags --worker u --queue queue.csv", "Wrote 80 items"),
        (f"update out labels.csv --out more {flags}", "already held"),
        (f"predict out labels.csv --out new {flags}", "80 items"),
    ]:
        done = CliRunner().invoke(commands, line.split(), catch_exceptions=False)
        assert done.exit_code == 0 and expected in done.output, done.output


def test_the_numbered_answers_of_a_hit_are_one_question_if_they_share_classes():
    hit = {"HITId": ["h", "h"], "WorkerId": ["u", "v"], "Answer.q1": ["a", "b"]}
    both = ["q1", "q2"]
    assert aggregate(hit | {"Answer.q2": ["b", "b"]}, label_column=both).kind == "label"
    assert aggregate(hit | {"Answer.q2": ["x", "y"]}, label_column=both).kind == "questions"


def test_one_question_alone_takes_nothing_of_the_others(table, result, tmp_path):
    long = table.melt(["item", "worker"], var_name="question", value_name="label")
    gold = {"item": ["i0", "i1"], "question": ["tags", "pet"], "label": ["dog", "cat"]}
    for alone in (
        aggregate(long, gold=gold, question_column="question", question="pet"),
        aggregate(table, gold=gold, label_column="pet"),
        aggregate(table, gold={"i0:tags": "dog", "i1:pet": "cat"}, label_column="pet"),
    ):
        assert alone.labels.index[alone.labels.confidence == 1].tolist() == ["i1"]
    aggregate(long[::2], question_column="question", question="pet").save(tmp_path / "out")
    assert load(tmp_path / "out").update(long).summary["judgments"] == 120
    assert len(result["pet"].update(table.assign(worker="new"), label_column="pet").labels) == 40
    assert result["pet"].evaluate(gold)["items"].tolist() == [1, 1]
    with pytest.raises(InputError, match="--question-column"):
        aggregate(long)
    with pytest.raises(InputError, match="row 2: the question is none of"):
        result.update(gold=gold | {"question": ["tags", "pets"]})
    assert (
        list(
            aggregate(
                long.assign(question=long.question.where(long.worker > "u", long.question.str.upper())),
                question_column="question",
            )
        )
        == NAMES
    )


def test_files_of_different_jobs_are_not_merged():
    def job(workflow):
        return {
            "subject_ids": [1],
            "user_name": ["u"],
            "workflow_id": [workflow],
            "annotations": ['[{"task": "T0", "value": "Yes"}]'],
        }

    with pytest.raises(InputError, match="different jobs"):
        aggregate([pd.DataFrame(job(1)), pd.DataFrame(job(2))])
