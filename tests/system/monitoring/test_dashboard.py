"""The dashboard, in Chromium."""
import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS
from system.web import MARKUP_LABEL, get

FLAGS = ("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--window-size=1200,800")

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in (*FLAGS, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


def texts(browser, selector):
    return browser.execute_script("return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)", selector)


def await_text(browser, selector, text):
    wait_until(lambda: any(text in each for each in texts(browser, selector)), f"{selector} shows {text!r}")


def test_it_stays_up_to_date_and_shows_names_as_text_and_no_row_values(rig, browser):
    rig.define(f"create table {MARKUP_LABEL} (id text primary key, zone text, note text)", **{MARKUP_LABEL: BY_ZONE})
    rig.prepare()
    with rig.source.session() as session:
        session.query("begin; select txid_current()")
        rig.start_role("run")
        wait_until(lambda: rig.status().sources, "the hub answers")
        browser.get(f"http://{rig.http}/")
        await_text(browser, "#loads", "Snapshot of hq")
        await_text(browser, "#notices", "pg_terminate_backend")
        session.query("commit")
    rig.wait()

    rig.north.query(f"alter table {MARKUP_LABEL} add constraint short check (note = '')")
    rig.source.query(f"insert into {MARKUP_LABEL} values ('secret key', 'n', 'secret note')")
    await_text(browser, '[data-link="hq/n"] .state', "stopped")
    (error,) = texts(browser, ".notice.error")
    assert "<img src=x onerror=" in error and "SQLSTATE 23514" in error and texts(browser, ".notice.error .hint")
    assert "secret note" in rig.command("status", expect=1).stdout
    assert "secret" not in browser.page_source + get(rig, "/overview.json")[1] + get(rig, "/metrics")[1]
    assert texts(browser, "img") == [] and len(texts(browser, "#wires path")) == 3
    wait_until(lambda: "hq/n" in get(rig, "/history.json?hq/n")[1], "the link has a history")
    assert [entry for entry in browser.get_log("browser") if entry["source"] != "network"] == []
    loaded = browser.execute_script("return performance.getEntriesByType('resource').map(entry => entry.name)")
    assert all(name.startswith(f"http://{rig.http}/") for name in loaded)

    rig.roles["run"].stop()
    await_text(browser, "#silence", "The hub has not answered")


def test_it_finds_one_among_a_thousand_spokes(rig, browser):
    rig.define(ITEMS, item={})
    rig.config["spokes"] = {"site0": {}}
    rig.command("certs", "init")
    rig.config["spokes"] = {f"site{number}": {} for number in range(1000)}
    rig.start_role("hub")
    wait_until(lambda: rig.status().sources, "the hub answers")
    browser.get(f"http://{rig.http}/")
    await_text(browser, "#summary", "1000 spokes: 1000 offline")
    assert len(texts(browser, "#crowd span")) == 1000 and len(texts(browser, "#spokes .link")) == 8
    browser.find_element(By.ID, "next").click()
    await_text(browser, "#shown", "9 to 16 of 1000")
    browser.find_element(By.ID, "filter").send_keys("site777")
    assert texts(browser, "#spokes h3") == ["site777"]
    (notice,) = texts(browser, ".notice")
    assert "trailhub spoke site777" in notice
    assert len(rig.command("status", expect=1).stdout.splitlines()) < 40
