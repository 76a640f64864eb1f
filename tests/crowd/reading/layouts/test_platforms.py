"""One data set, written as each platform, layout and format would write it, reads back the same."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factorgraph.crowd import InputError, aggregate
from factorgraph.crowd.reading import ReadOptions, read

CLASSES = ["cat", "a dog", "猫", "+ve", 'say "hi"']


def by(table, key):
    return [(name, list(rows.itertuples())) for name, rows in table.groupby(key)]


def wide(table):
    return table.pivot(index="item", columns="worker", values="label")


def ticks(label):
    return {name: name == label for name in CLASSES}


def qualtrics(t):
    body = wide(t).T.rename_axis("ResponseId").reset_index().assign(Status="IP Address", Finished="True")
    imports = [json.dumps({"ImportId": f"QID{n}" if name[0] == "i" else name}) for n, name in enumerate(body)]
    return pd.concat([pd.DataFrame([["Response ID", *body.columns[1:]], imports], columns=body.columns), body])


def choice(label):
    return [{"from_name": "pet", "type": "choices", "value": {"choices": [label]}}]


TABLES = {
    "long": lambda t: t,
    "wide": lambda t: wide(t).reset_index(),
    "packed": lambda t: t.assign(label=[json.dumps({"out": {"pet": [own]}}) for own in t.label]),
    "mturk": lambda t: t.set_axis(["HITId", "WorkerId", "Answer.pet"], axis=1),
    "mturk form": lambda t: pd.DataFrame(
        {
            "HITId": t["item"],
            "WorkerId": t.worker,
            "Answer.taskAnswers": [json.dumps([{"pet": ticks(own)}]) for own in t.label],
        }
    ),
    "mturk radio": lambda t: pd.DataFrame(
        [
            {"HITId": i, "WorkerId": w} | {f"Answer.pet.{k}": v for k, v in ticks(own).items()}
            for i, w, own in t.to_numpy()
        ]
    ),
    "appen": lambda t: t.set_axis(["_unit_id", "_worker_id", "country"], axis=1).assign(_country="DE"),
    "toloka": lambda t: t.set_axis(["INPUT:url", "ASSIGNMENT:worker_id", "OUTPUT:pet"], axis=1),
    "label studio": lambda t: t.set_axis(["id", "annotator", "feedback"], axis=1).assign(annotation_id=range(len(t))),
    "zooniverse": lambda t: pd.DataFrame(
        {
            "subject_ids": t["item"],
            "user_name": t.worker,
            "annotations": [json.dumps([{"task": "T0", "value": own}]) for own in t.label],
        }
    ),
    "zooniverse survey": lambda t: pd.DataFrame(
        {
            "subject_ids": t["item"],
            "user_name": t.worker,
            "annotations": [
                json.dumps([{"task": "T0", "value": [{"choice": own, "answers": {"HOWMANY": "1"}}]}]) for own in t.label
            ],
        }
    ),
    "zooniverse flat": lambda t: t.set_axis(["subject_ids", "user_name", "choice"], axis=1).assign(task="T0"),
    "argilla": lambda t: pd.DataFrame(
        [
            {"id": i, "pet.responses": [r.label for r in rows], "pet.responses.users": [r.worker for r in rows]}
            for i, rows in by(t, "item")
        ]
    ),
    "qualtrics": qualtrics,
}
FORMATS = {
    "csv": lambda t, path: t.to_csv(path, index=False),
    "tsv": lambda t, path: t.to_csv(path, index=False, sep="\t"),
    "txt": lambda t, path: path.write_bytes(
        (
            "Export\r\n\r\n"
            + t.rename(columns=lambda n: n if "." in n or n[0] in "iw" and n[1:].isdigit() else n.upper()).to_csv(
                index=False, sep=";", lineterminator="\r\n"
            )
        ).encode("utf-8-sig")
    ),
    "xlsx": lambda t, path: t.to_excel(path, index=False),
    "parquet": lambda t, path: t.to_parquet(path, index=False),
    "jsonl": lambda t, path: t.to_json(path, orient="records", lines=True),
}
DOCUMENTS = {
    "nested": lambda t: {"all.json": {w: {r.item: r.label for r in rows} for w, rows in by(t, "worker")}},
    "pandas": lambda t: {"all.json": json.loads(t.to_json())},
    "label studio": lambda t: {
        "all.json": [
            {
                "id": i,
                "data": {},
                "annotations": [{"id": r.Index, "completed_by": r.worker, "result": choice(r.label)} for r in rows],
            }
            for i, rows in by(t, "item")
        ]
    },
    "prodigy": lambda t: {
        "all.json": [
            {"_input_hash": i, "_annotator_id": w, "answer": "accept", "accept": [own]} for i, w, own in t.to_numpy()
        ]
    },
    "argilla": lambda t: {
        "all.json": [
            {
                "id": i,
                "fields": {"text": "t"},
                "responses": {"pet": [{"value": r.label, "user_id": r.worker} for r in rows]},
            }
            for i, rows in by(t, "item")
        ]
    },
    "doccano": lambda t: {
        f"{w}.jsonl": [{"id": r.item, "text": "t", "label": [r.label], "Comments": []} for r in rows]
        for w, rows in by(t, "worker")
    },
    "sagemaker": lambda t: {
        f"worker-response/iteration-1/{i}/day.json": {
            "answers": [{"workerId": r.worker, "answerContent": {"crowd-classifier": {"label": r.label}}} for r in rows]
        }
        for i, rows in by(t, "item")
    },
}


@st.composite
def data_sets(draw):
    """Everyone calls the first item a cat, so that the columns of a wide table have something in common."""
    grid = draw(st.lists(st.lists(st.sampled_from([*CLASSES, None]), min_size=3, max_size=3), min_size=2, max_size=5))
    rows = [
        (f"i{i}", f"w{w}", own if w else "cat")
        for i, row in enumerate([["cat"] * 3, *grid])
        for w, own in enumerate(row)
    ]
    return pd.DataFrame([row for row in rows if row[2]], columns=["item", "worker", "label"])


@pytest.mark.parametrize("layout", TABLES)
@settings(max_examples=4)
@given(table=data_sets())
def test_each_layout_in_each_format(layout, table, rows):
    with tempfile.TemporaryDirectory() as folder:
        for suffix, write in FORMATS.items():
            write(TABLES[layout](table), path := Path(folder, f"labels.{suffix}"))
            assert rows(read(path)) == list(table.itertuples(index=False, name=None)), suffix


@pytest.mark.parametrize("layout", DOCUMENTS)
@settings(max_examples=8)
@given(table=data_sets())
def test_each_json_layout(layout, table, rows):
    with tempfile.TemporaryDirectory() as folder:
        for name, content in (files := DOCUMENTS[layout](table)).items():
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, name).write_text(json.dumps(content))
        for source in [[Path(folder, name) for name in files], *[folder] * (layout == "sagemaker")]:
            assert rows(read(source)) == list(table.itertuples(index=False, name=None))


def test_a_dictionary_is_unpacked_or_refused_and_never_a_class(refusal, rows):
    verdicts = [(n // 2, n % 2, {"verdict": "pass", "reason": f"because {n}"}) for n in range(8)]
    assert read(verdicts).labels.to_pylist() == ["pass"]
    assert len(read(verdicts, options=ReadOptions(label_column="label.reason")).labels) == 8
    assert "'label.a', 'label.b'" in refusal([(1, w, {"a": "x", "b": "y"}) for w in "uv"])
    assert "row 2" in (message := refusal([(1, "u", "cat"), (1, "v", {"x": 1, "y": 2})])) and "dictionary" in message


def test_the_answer_is_the_column_that_behaves_like_one(rows):
    table = pd.DataFrame({"id": np.repeat([1, 2, 3], 2), "annotator": [1, 2] * 3, "annotation_id": range(6)})
    table = table.assign(comment=list("aaabbb"), team=["x", "y"] * 3, model=list("ppqqpp"), why=list("uvwxyz"))
    assert read(table).labels.to_pylist() == ["a", "b"]


def test_implausible_layouts_are_refused_with_the_way_out(refusal):
    crowded = pd.DataFrame({"photo": np.arange(3000) // 3, "user": np.arange(3000) % 3, "task": "T0", "answer": "a"})
    assert "give --item-column" in refusal(crowded)
    assert len(read(crowded, options=ReadOptions(item_column="photo")).items) == 1000
    assert "row 2: the id in 'item'" in refusal({"item": [1, 1], "a": ["x", "y"], "b": ["x", "x"]}, {"wide": True})
    assert "'outer key'" in refusal({n: {"judge": "pass"} for n in range(5)})


def test_minus_one_is_silence_only_among_rules(rows, refusal):
    matrix = np.array([[0, -1, 1], [-1, -1, -1], [0, 1, -1]])
    assert aggregate(matrix).labels.workers.to_dict() == {0: 2, 1: 0, 2: 2}
    polar = {"item": list("xyz"), "a": [-1, 0, 1], "b": [1, -1, 0]}
    assert "--blank=-1" in refusal(polar)
    assert [len(read(polar, options=ReadOptions(blank=mark)).item) for mark in (-1, "")] == [4, 6]
    assert len(read([("x", "u", -1), ("x", "v", 0), ("y", "u", "skip")], options=ReadOptions(blank="SKIP")).item) == 2


def test_what_is_written_reads_back(tmp_path):
    table = [(item, worker, label) for item, label in (("=a", "+ve"), ("b", "-ve"), ("c", "'+x")) for worker in "uv"]
    aggregate(table).save(tmp_path / "out")
    assert "'+ve" in (tmp_path / "out/labels.csv").read_text()
    assert aggregate(table).evaluate(tmp_path / "out/labels.csv").iloc[0][["items", "accuracy"]].tolist() == [3, 1]


def test_the_other_kinds_are_reached_inside_exports(file):
    pairs = {
        "INPUT:image_left": ["a", "b", "a"],
        "INPUT:image_right": ["b", "a", "b"],
        "OUTPUT:best": ["LEFT", "RIGHT", "RIGHT"],
    }
    pairs |= {"ASSIGNMENT:worker_id": list("uvw"), "ASSIGNMENT:status": ["APPROVED", "APPROVED", "REJECTED"]}
    result = aggregate(pairs)
    assert result.labels["rank"].to_dict() == {"a": 1, "b": 2} and result.summary["judgments"] == 2
    files = [
        file(json.dumps({"id": 1, "text": " Ada left", "label": [[1, 4, "PER"]], "Comments": []}), f"{w}.jsonl")
        for w in "uv"
    ]
    assert aggregate(files).labels.text.tolist() == ["Ada"]


def test_zooniverse_has_tasks_of_several_kinds_and_volunteers_who_are_not_logged_in():
    def tasks(colours):
        drawn = {"task": "T2", "value": [{"x": 1, "y": 2, "tool": 0}]}
        return json.dumps(
            [{"task": "T9", "value": [{"task": "T0", "value": "Yes"}, {"task": "T1", "value": colours}]}, drawn]
        )

    table = {
        "user_name": ["ann", "not-logged-in-1f", "not-logged-in-2e"],
        "user_id": [1, None, None],
        "subject_ids": [7] * 3,
    }
    result = aggregate(table | {"annotations": [tasks(own) for own in (["red", "blue"], ["red", "blue"], [])]})
    assert {name: own.kind for name, own in result.items()} == {"T0": "label", "T1": "multi"}
    assert result.labels.workers.tolist() == [3, 3] and "drawings are not read" in repr(result)


def test_argillas_drafts_and_qualtrics_previews_are_left_out():
    record = {"id": "r", "q.responses": list("aab"), "q.responses.users": list("uvw")}
    record["q.responses.status"] = ["draft", "discarded", "submitted"]
    assert aggregate([record]).labels.label.tolist() == ["b"]
    survey = qualtrics(
        pd.DataFrame([(i, w, "x") for i in ("i1", "i2") for w in "uv"], columns=["item", "worker", "label"])
    )
    survey.iloc[2, survey.columns.get_loc("Status")] = "Survey Preview"
    assert aggregate(survey).summary["reading"]["left_out"] == {"preview": 2}
    with pytest.raises(InputError, match="no other question shares"):
        aggregate(survey.assign(i1=[*survey.i1[:2], "France", "Peru"]))
