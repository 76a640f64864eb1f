import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from crowds import answering, simulated
from selenium import webdriver
from selenium.webdriver import Keys
from selenium.webdriver.support.wait import WebDriverWait

from factorgraph.crowd import InputError, aggregate, load

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
    for flag in ["--headless", "--disable-gpu", "--no-first-run", *quiet, *["--no-sandbox"] * (os.geteuid() == 0)]:
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def hostile():
    crowd = simulated()
    labels = crowd["labels"].replace({"w3": HOSTILE, "foggy": "<i>$x^$</i>"})
    return aggregate(labels, crowd["items"].assign(text=HOSTILE + crowd["items"].text))


def opened(browser, result, folder, width=1200, gold=None):
    result.report(folder / "report.html", gold)
    size = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "screen"})
    browser.get((folder / "report.html").as_uri())
    WebDriverWait(browser, 10, 0.02).until(lambda _: all("Showing" in own for own in texts(browser, ".status")))


def texts(browser, selector):
    script = "return [...document.querySelectorAll(arguments[0])].filter(e => e.offsetParent).map(e => e.textContent)"
    return browser.execute_script(script, selector)


def column(browser, section, title):
    return texts(browser, f'#{section} .row > [data-title="{title}"]')


def find(browser, selector):
    return browser.find_element("css selector", selector)


def test_the_page_is_self_contained_and_escapes_text(hostile, tmp_path):
    hostile.report(tmp_path / "report.html", simulated()["gold"])
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert "<i>" not in page
    assert not re.search(r"https?:|<link|@import|url\(", page)


def test_a_strangers_page_is_not_replaced(hostile, tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="not written by factorgraph"):
        hostile.report(tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text() == "mine"


def test_the_page_names_its_input_but_not_the_folder_and_claims_no_gold(tmp_path):
    simulated()["labels"].to_csv(tmp_path / "monday.csv", index=False)
    aggregate(tmp_path / "monday.csv").save(tmp_path / "out")
    page = load(tmp_path / "out").page()
    assert "From monday.csv." in page
    assert tmp_path.name not in page
    assert "since the fit had no gold" in page
    assert "orrected by" not in page


def test_the_worker_table_filters_sorts_searches_and_opens_a_matrix(browser, hostile, tmp_path):
    opened(browser, hostile, tmp_path)
    workers = hostile.workers.sort_values("rank")
    find(browser, "[data-view=flagged]").click()
    assert column(browser, "workers", "Worker") == workers.index[~workers.profile.isin(["", "reliable"])][::-1].tolist()
    find(browser, "[href='#workers'][data-view=all]").click()
    assert column(browser, "workers", "Accuracy") == workers.accuracy.map("{:.0%}".format).tolist()
    browser.find_element("xpath", "//button[text()='Items judged']").click()
    assert [int(text) for text in column(browser, "workers", "Items judged")] == sorted(workers.judgments)
    find(browser, "#workers input").send_keys("ONERROR")
    assert column(browser, "workers", "Worker") == [HOSTILE]
    find(browser, "#workers .row").click()
    cells = [float(cell.strip("<>%")) for cell in texts(browser, "#workers td.heat")]
    assert cells == pytest.approx(100 * hostile.confusion(HOSTILE).to_numpy().ravel(), abs=1)
    assert "<i>$x^$</i>" in texts(browser, "#workers th.heat")
    assert browser.get_log("browser") == []


def test_doubtful_items_are_the_least_sure_and_any_item_opens_to_its_votes_and_reasons(browser, hostile, tmp_path):
    opened(browser, hostile, tmp_path)
    doubtful = hostile.labels.query("confidence < 0.9").sort_values("confidence")
    assert texts(browser, "[data-view=doubtful] b") == [str(len(doubtful))]
    assert column(browser, "items", "Item") == doubtful.index[:25].tolist()
    find(browser, "#items input").send_keys("i31")
    assert column(browser, "items", "Item")[:2] == ["i31", "i310"]
    find(browser, "#items .row button").click()
    why = hostile.explain("i31").query("source == 'judgment'")
    shown = zip(
        *(texts(browser, f"#items .sheet:nth-child(2) [data-title={own}]") for own in ("Worker", "Said", "Pull")),
        strict=True,
    )
    assert {(worker, said, float(pull)) for worker, said, pull in shown if said} == set(
        zip(why.worker, why.given_label, why.log_odds.round(1), strict=True)
    )


def test_a_unanimous_crowd_has_no_doubtful_item(browser, tmp_path):
    opened(browser, aggregate(answering(lambda *_: 1, items=500, classes=3, votes=6)[0]), tmp_path)
    assert texts(browser, "[data-view=doubtful] b") == ["0"]
    assert find(browser, "#items select").text.split() == ["Doubtful", "(0)", "All", "items", "(500)"]
    assert column(browser, "items", "Item")[:3] == ["0", "1", "2"]


def test_all_votes_are_shown_with_their_repeats_and_long_labels_open_whole(browser, tmp_path):
    names = ["a long label " * 30 + str(number) for number in range(40)]
    labels, _ = answering(lambda *_: 0.9, classes=40, items=2000)
    split = pd.DataFrame({"item": -1, "worker": [0, 0, 0, 1, 2, 3, 4, 5, 6], "label": [0, 0, 0, 1, 2, 3, 4, 5, 6]})
    labels = pd.concat([labels, split]).assign(label=lambda table: table.label.map(names.__getitem__))
    opened(browser, aggregate(labels), tmp_path)
    assert len(texts(browser, "[data-title='Items with it']")) == 40
    find(browser, "#items input").send_keys("-1")
    votes = column(browser, "items", "Votes")[0].split(", ")
    assert votes == [f"{name}\xa0×{3 if name == names[0] else 1}" for name in names[:7]]
    cell = find(browser, "#items .row [data-title=Votes] span")
    clipped = cell.size["height"]
    find(browser, "#items .row button").click()
    assert cell.size["height"] > 3 * clipped


def test_the_keyboard_passes_through_the_page_and_no_key_is_cancelled(browser, hostile, tmp_path):
    opened(browser, hostile, tmp_path)
    buttons = browser.find_elements("css selector", "#workers .row button")
    buttons[0].send_keys(Keys.TAB)
    assert browser.switch_to.active_element == buttons[1]
    buttons[1].send_keys(Keys.ENTER)
    assert buttons[1].get_attribute("aria-expanded") == "true"
    press = "new KeyboardEvent('keydown', {key: 'f', ctrlKey: true, bubbles: true, cancelable: true})"
    assert browser.execute_script(f"return arguments[0].dispatchEvent({press})", buttons[1])
    find(browser, "#items input").send_keys(Keys.TAB)
    assert browser.switch_to.active_element == find(browser, "#items select")


@pytest.mark.parametrize("kind", ["label", "open", "rating", "multi", "pair", "span", "questions"])
def test_every_kind_fits_a_phone_and_opens_without_an_error(browser, kind, tmp_path):
    made = simulated() if kind in ("label", "open", "questions") else simulated(kind=kind)
    if kind == "open":
        result, gold = (
            aggregate(answering(lambda *_: 0.7, classes=900)[0], pd.DataFrame({"item": [-1], "text": "x" * 300})),
            None,
        )
    elif kind == "questions":
        result, gold = (
            aggregate(made["labels"].assign(other=made["labels"].label.str[0]), label_column=["label", "other"]),
            None,
        )
    else:
        result, gold = aggregate(made["labels"], made.get("items"), kind=kind), made["gold"]
    opened(browser, result, tmp_path, 400, gold)
    for row in browser.find_elements("css selector", ".row:first-child button"):
        row.click()
    assert any(texts(browser, ".detail td td"))
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 400
    assert browser.get_log("browser") == []


def test_paper_has_a_hundred_doubtful_items_the_intervals_and_the_worst_workers(browser, tmp_path):
    result = aggregate(simulated(9000, workers=300)["labels"])
    opened(browser, result, tmp_path, 700)
    browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"media": "print"})
    assert texts(browser, "#items [data-title=Item]") == result.labels.sort_values("confidence").index[:100].tolist()
    worst = result.workers.nlargest(25, "rank")
    assert set(worst.index) <= set(texts(browser, "#workers [data-title=Worker]"))
    assert f"{worst.accuracy_high.iloc[5]:.0%}" in " ".join(texts(browser, "#workers td.bar"))
    clipped = "e => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > 700"
    assert not browser.execute_script(f"return [...document.querySelectorAll('.frame')].some({clipped})")


@pytest.mark.parametrize(("room", "said"), [(150_000, "long texts are cut"), (15_000, "it holds only the")])
def test_a_page_past_its_limit_keeps_the_doubtful_items_and_says_what_it_left_out(
    browser, room, said, tmp_path, monkeypatch
):
    monkeypatch.setattr("factorgraph.crowd.inspection.report.MOST_BYTES", room)
    crowd, rng = simulated(12_000), np.random.default_rng(0)
    result = aggregate(crowd["labels"], crowd["items"].assign(text=[rng.bytes(100).hex() for _ in crowd["items"].text]))
    opened(browser, result, tmp_path)
    assert said in " ".join(texts(browser, "#items > .note"))
    assert sum(map(len, re.findall(r'"text/plain">(.*?)<', result.page()))) < 4 / 3 * room + 20
    assert column(browser, "items", "Item")[0] == result.labels.confidence.idxmin()
    assert len(column(browser, "items", "Text")[0]) == 200
