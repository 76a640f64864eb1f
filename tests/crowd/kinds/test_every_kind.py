"""What must hold for ratings, options, comparisons and spans alike."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from pandas.testing import assert_frame_equal

from factorgraph.crowd import InputError, Simulation, aggregate, load
from factorgraph.crowd.cli import commands

pytestmark = pytest.mark.parametrize("kind", ["rating", "multi", "pair", "span"])
SLACK = 0.015


@cache
def made(kind, seed=0):
    sizes = {"judgments": 8000, "items": 400} if kind == "pair" else {"judgments": 5000, "items": 1000}
    tables = Simulation(**sizes, workers=30, kind=kind, seed=seed).tables()
    return tables["labels"].to_pandas(), tables["gold"].to_pandas()


@cache
def fitted(kind):
    return aggregate(made(kind)[0], kind=kind)


def quality(result, gold, row="auto"):
    """From about 0 to 1, where more is better."""
    scores = result.evaluate(gold)
    own = scores.iloc[0 if row == "auto" else 1]
    return 1 - own.rmse / 10 if "rmse" in own else own.f1 if "f1" in own else own.spearman


def errors(result, gold):
    """Each item's error, worst first."""
    if result.kind in ("rating", "pair"):
        return (result.labels.iloc[:, 0] - gold.set_index("item").iloc[:, 0]).abs().sort_values(ascending=False)
    own = result.labels.reset_index()[list(gold)].replace("", None).dropna().astype({"label": str})
    both = own.merge(gold.replace("", None).dropna(), how="outer", indicator=True)
    return (both["_merge"] != "both").groupby(both["item"]).sum().sort_values(ascending=False, kind="stable")


def test_it_beats_the_plain_baseline(kind):
    gold = made(kind)[1]
    assert quality(fitted(kind), gold) > quality(fitted(kind), gold, "baseline") + 0.005


def test_the_order_of_rows_and_the_number_of_jobs_change_nothing(kind):
    shuffled = made(kind)[0].sample(frac=1, random_state=0)
    assert_frame_equal(aggregate(shuffled, kind=kind).labels, fitted(kind).labels)
    assert_frame_equal(aggregate(shuffled, kind=kind, n_jobs=2).labels, fitted(kind).labels, atol=1e-4)


def test_a_cluster_gives_the_local_result(kind, dask_client):
    assert_frame_equal(aggregate(made(kind)[0], kind=kind, cluster=dask_client).labels, fitted(kind).labels, atol=1e-4)


def test_clones_gain_no_power(kind):
    table, gold = made(kind)
    busy = fitted(kind).workers.nlargest(5, "judgments")["rank"].idxmax()
    more = pd.concat([table, *(table[table.worker == busy].assign(worker=f"clone{n}") for n in range(5))])
    result = aggregate(more, kind=kind)
    assert quality(result, gold) >= quality(fitted(kind), gold) - 0.005
    assert any(busy in group and "clone4" in group for group in result.summary["copying_workers"])


def test_strays_change_next_to_nothing(kind):
    table, gold = made(kind)
    typed, rng = table.copy(), np.random.default_rng(0)
    rows = rng.choice(table.dropna().index, len(table) // 100, replace=False)
    slips = rng.choice([-999, 9999, 1e12], len(rows)) if kind == "rating" else [f"x{row}" for row in rows]
    typed.loc[rows, "left" if kind == "pair" else "label"] = slips
    assert quality(aggregate(typed, kind=kind), gold) >= quality(fitted(kind), gold) - SLACK


@pytest.mark.parametrize("picked", ["few fixes", "fixes", "half fixes", "one end", "random"])
def test_gold_stands_and_does_no_harm_however_it_was_picked(kind, picked):
    table, gold = made(kind)
    worst, mixed = errors(fitted(kind), gold).index, gold["item"].drop_duplicates().sample(frac=1, random_state=0)
    items = {
        "few fixes": worst[:10],
        "fixes": worst[:50],
        "half fixes": [*worst[:25], *mixed[:25]],
        "one end": gold.dropna().sort_values(gold.columns[-1])["item"][-30:],
        "random": mixed[:100],
    }[picked]
    given, rest = gold[gold["item"].isin(items)], gold[~gold["item"].isin(items)]
    result = aggregate(table, gold=given, kind=kind)
    assert quality(result, rest) >= quality(fitted(kind), rest) - SLACK
    if kind == "pair":
        assert result.labels.score[given.sort_values("score")["item"]].is_monotonic_increasing
    else:
        assert not errors(result, gold).reindex(given["item"]).fillna(0).any()
    assert not result.queue(None).index.isin(items).any()
    with pytest.raises(InputError, match="never saw"):
        result.evaluate(given)


def test_batches_add_up_to_the_whole(kind, tmp_path):
    table = made(kind)[0]
    first, second = table[table.worker < "w2"], table[table.worker >= "w2"]
    aggregate(first, kind=kind).save(tmp_path / "first")
    whole = load(tmp_path / "first").update(second)
    assert_frame_equal(whole.labels, fitted(kind).labels)
    assert_frame_equal(whole.update(second).workers, fitted(kind).workers)


def test_a_prediction_is_good_and_does_not_depend_on_its_batch(kind, tmp_path):
    table = made(kind)[0]
    new = table[["left", "right"] if kind == "pair" else ["item"]].apply(lambda ids: ids.str.match(r"i\d?\d$"))
    aggregate(table[~new.any(axis=1)], kind=kind).save(tmp_path / "fit")
    fit, later = load(tmp_path / "fit"), table[new.sum(axis=1) == 1]

    def numbers(labels, pattern):
        labels = labels.reset_index()
        own = labels[labels["item"].str.match(pattern)].drop(columns=["rank", "index"], errors="ignore")
        return own.reset_index(drop=True)

    few = later[later.astype(str).apply(lambda ids: ids.str.match(r"i\d$")).any(axis=1)]
    whole = fit.predict(later).labels
    assert_frame_equal(numbers(fit.predict(few).labels, r"i\d$"), numbers(whole, r"i\d$"), atol=1e-4)
    both = numbers(whole, r"i\d?\d$"), numbers(fitted(kind).labels, r"i\d?\d$")
    if kind in ("rating", "pair"):
        assert both[0].iloc[:, 1].corr(both[1].iloc[:, 1]) > 0.95
    else:
        assert len(both[0].merge(both[1], on=list(made(kind)[1]))) >= 0.9 * len(both[1])


def test_a_saved_result_opens_whole(kind, tmp_path):
    fitted(kind).save(tmp_path / "out", "parquet")
    again = load(tmp_path / "out")
    assert_frame_equal(again.labels, fitted(kind).labels)
    assert_frame_equal(again.queue(), fitted(kind).queue())
    assert again.describe() == fitted(kind).describe()


def test_every_command_runs(kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line, expected in {
        f"simulate --kind {kind} --judgments 600 --out made": "600 judgments",
        "aggregate made/labels.csv --out out" + " --kind rating" * (kind == "rating"): f"as the kind {kind}",
        "evaluate out --gold made/gold.csv": "auto",
        "inspect out": "Relabel first",
        "inspect out --item i3 --worker w1 --queue queue.csv": "Item i3",
        "report out --gold made/gold.csv": "report.html",
        "update out made/labels.csv --out more": "already held",
        "predict out made/labels.csv --out predicted": "Wrote labels",
    }.items():
        done = CliRunner().invoke(commands, line.split(), catch_exceptions=False)
        assert done.exit_code == 0 and expected in done.output, done.output
    assert json.loads((tmp_path / "out/summary.json").read_text())["kind"] == kind
    assert (tmp_path / "more/labels.csv").read_text() == (tmp_path / "out/labels.csv").read_text()


def test_users_text_stays_text_in_the_report(kind, tmp_path):
    table = made(kind)[0][:300]
    aggregate(table.assign(worker="<b>$\\x{" + table.worker), kind=kind).report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;$" in page and "<b>$" not in page


@pytest.mark.parametrize("rows", [1, 2, 7])
def test_a_handful_of_rows_gives_finite_results(kind, rows, tmp_path):
    result = aggregate(made(kind)[0][:rows], kind=kind)
    for table in result.labels, result.workers, result.queue():
        assert np.isfinite(table.select_dtypes("number").to_numpy(float)).all()
    result.save(tmp_path / "out")
    result.report(tmp_path / "page.html")
    assert len(load(tmp_path / "out").predict(made(kind)[0][100:200]).labels) > 0


def test_what_belongs_to_labels_is_refused(kind):
    with pytest.raises(InputError, match="has one model"):
        aggregate(made(kind)[0], kind=kind, model="bcc")
    with pytest.raises(InputError, match="apart"):
        fitted(kind).update(made(kind)[0], kind="label")
