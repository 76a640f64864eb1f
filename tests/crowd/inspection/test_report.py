import os
import re
import shutil

import pandas as pd
import pytest
from crowds import answering, simulated

from factorgraph.crowd import InputError, aggregate

HOSTILE = "</script><img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("chromium and chromedriver are not on the PATH")
    from selenium import webdriver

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


def column(browser, number):
    return [cell.text for cell in browser.find_elements("css selector", f"tr.worker td:nth-child({number})")]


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


def test_the_worker_table_sorts_searches_and_opens_a_matrix(browser, hostile, tmp_path):
    hostile.report(tmp_path / "report.html")
    browser.get((tmp_path / "report.html").as_uri())
    assert column(browser, 2) == hostile.workers.sort_values("rank").index.tolist()
    browser.find_element("xpath", "//button[text()='Judgments']").click()
    assert [int(text) for text in column(browser, 3)] == sorted(hostile.workers.judgments)
    browser.find_element("id", "search").send_keys("ONERROR")
    assert column(browser, 2) == [HOSTILE]
    browser.find_element("css selector", "tr.worker").click()
    cells = [cell.text.split("%")[0] for cell in browser.find_elements("css selector", ".matrix td")]
    assert list(map(int, cells)) == pytest.approx(100 * hostile.confusion(HOSTILE).to_numpy().ravel(), abs=0.51)
    assert "<i>$x^$</i>" in browser.find_element("css selector", ".matrix").text
    assert browser.get_log("browser") == []


def test_open_answers_show_each_workers_mistakes(browser, tmp_path):
    labels, _ = answering(lambda *_: 0.8, classes=900, items=400)
    result = aggregate(labels, pd.DataFrame({"item": [-1], "text": "no one judged this"}))
    result.report(tmp_path / "report.html")
    browser.get((tmp_path / "report.html").as_uri())
    browser.find_element("css selector", "tr.worker").click()
    assert "Given instead" in browser.find_element("css selector", "tr.detail").text
    assert browser.get_log("browser") == []
