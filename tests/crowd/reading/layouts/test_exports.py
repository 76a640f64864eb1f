import json
from dataclasses import replace

import pandas as pd
import pytest

from factorgraph.crowd import aggregate
from factorgraph.crowd.reading import ReadOptions, read

LEFT_OUT = {
    "mturk.csv": {"rejected": 3},
    "appen.csv": {"tainted": 3},
    "toloka.tsv": {"rejected": 3},
    "label_studio.json": {"cancelled": 3},
    "label_studio.csv": None,
    "prodigy.jsonl": {"ignored": 3},
    "wide.csv": None,
}


@pytest.mark.parametrize("name", LEFT_OUT)
def test_an_export_holds_the_clean_judgments(name, inputs, rows):
    dataset = read(inputs / "exports" / name)
    clean = [tuple(line.split(",")) for line in (inputs / "exports/clean.csv").read_text().split()[1:]]
    assert [(item, worker.removeprefix("weather-"), label) for item, worker, label in rows(dataset)] == clean
    assert dataset.notes.get("left_out") == LEFT_OUT[name]
    if name not in ("toloka.tsv", "wide.csv"):
        assert dataset.text.to_pylist()[2:4] == ['What a "perfect" sunny day', "Hail wrecked the café awning"]


@pytest.mark.parametrize("name", ["mturk.csv", "appen.csv", "label_studio.csv", "wide.csv"])
def test_an_export_after_a_spreadsheet(name, inputs, tmp_path, assert_same):
    frame = pd.read_csv(inputs / "exports" / name)
    frame = pd.concat([frame, frame.iloc[:, 1:]], axis=1).assign(notes=[f"seen {row}" for row in frame.index])
    frame.to_csv(tmp_path / "saved.csv", sep=";", encoding="cp1252", lineterminator="\r\n")
    frame.to_excel(tmp_path / "saved.xlsx", startrow=2)
    for source in (tmp_path / "saved.csv", tmp_path / "saved.xlsx", frame):
        assert_same(
            replace(read(source, options=ReadOptions(encoding="cp1252")), integers=()), read(inputs / "exports" / name)
        )


MTURK = "HITId,WorkerId,AssignmentStatus,Input.text1,Input.text2,Answer.q1,Answer.q2,Approve,Reject\n"


def test_a_hit_is_split_only_when_several_label_columns_are_named(file, rows, refusal):
    path = file(MTURK + "h,a,Approved,one,two,cat,dog\nh,b,Submitted,one,two,cat,\nh,c,Submitted,one,two,x,x,,lazy\n")
    assert "('Answer.q1', 'Answer.q2'): choose with --label-column" in refusal(path)
    assert rows(read(path, options=ReadOptions(label_column="answer.q2"))) == [("h", "a", "dog")]
    both = read(path, options=ReadOptions(label_column=["Answer.q1", "Answer.q2"]))
    assert rows(both) == [("h:Answer.q1", "a", "cat"), ("h:Answer.q1", "b", "cat"), ("h:Answer.q2", "a", "dog")]
    assert both.text.to_pylist() == ["one", "two"]
    assert both.notes["left_out"] == {"blank label": 1, "rejected": 1}


@pytest.mark.parametrize(
    "content",
    [
        MTURK + "h,a,Approved,,,cat|dog,\n",
        '_unit_id,_worker_id,pet\n1,a,"cat\ndog"\n',
        'id,annotator,annotation_id,pet\n1,a,1,"{""choices"": [""cat"", ""dog""]}"\n',
        '{"_input_hash": 1, "_annotator_id": "a", "answer": "accept", "accept": ["cat", "dog"]}\n',
        "item,worker,label\nx,a,\"['cat', 'dog']\"\n",
    ],
)
def test_multi_select_is_refused(content, file, refusal):
    assert "is a multi-select answer" in refusal(file(content))


def test_appen_gold_is_picked_up_and_a_gold_file_replaces_it(file, gold_of):
    path = file(
        "_unit_id,_worker_id,_tainted,pet,pet_gold,pet_gold_reason,url\n"
        '1,a,false,cat,Dog,barks,u\n1,b,TRUE,cat,Dog,barks,u\n2,a,false,dog,"cat\ndog",,v\n3,a,false,cat,,,w\n'
    )
    assert gold_of(read(path)) == {"1": "dog"}
    assert read(path).notes["gold_with_several_answers"] == 1
    assert gold_of(read(path, gold={1: "cat", 3: "dog"})) == {"1": "cat", "3": "dog"}


def test_toloka_items_are_all_the_inputs(file, rows, gold_of):
    dataset = read(
        file(
            "INPUT:text\tINPUT:query\tOUTPUT:ok\tGOLDEN:ok\tASSIGNMENT:worker_id\n"
            "a, b\tq\tyes\tno\tw\n\t\t\t\t\na, b\tr\tno\t\tw\n"
        )
    )
    assert rows(dataset) == [("q|a, b", "w", "yes"), ("r|a, b", "w", "no")]
    assert gold_of(dataset) == {"q|a, b": "no"}


def test_label_studio_json(file, rows, gold_of):
    def annotation(number, worker, choice, **more):
        result = [{"from_name": "pet", "type": "choices", "value": {"choices": [choice]}}]
        return {"id": number, "completed_by": worker, "result": result, **more}

    first = annotation(1, {"id": 7, "email": "a@example.org"}, "cat", ground_truth=True)
    tasks = [
        {"id": 1, "data": {"text": "purr"}, "annotations": [first, first, annotation(2, 8, "dog")]},
        {"id": 2, "data": {"text": "woof"}, "annotations": []},
    ]
    dataset = read(file(json.dumps(tasks), "export.json"), options=ReadOptions(label_column="pet"))
    assert rows(dataset) == [("1", "7", "cat"), ("1", "8", "dog")]
    assert dataset.count is None
    assert gold_of(dataset) == {"1": "cat"}
    assert dataset.text.to_pylist() == ["purr", "woof"]


def test_prodigy_binary_tasks(rows):
    def record(label, answer):
        return {"_input_hash": -5, "_session_id": "s", "label": label, "answer": answer}

    assert rows(read([record("SPAM", "reject")])) == [("-5", "s", "reject")]
    two = aggregate([record("SPAM", "reject"), record("RUDE", "accept")])
    assert two.labels.label.to_dict() == {"-5:RUDE": "accept", "-5:SPAM": "reject"}
    tasks = [record("SPAM", answer) | {"_task_hash": n} for n, answer in enumerate(["accept", "reject"])]
    assert rows(read(tasks)) == [("-5|0", "s", "accept"), ("-5|1", "s", "reject")]
