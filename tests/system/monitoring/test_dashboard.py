"""The dashboard, in Chromium."""
import os
import shutil
from contextlib import contextmanager

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from support.host import wait_until
from system.rig import BY_ZONE, ITEMS, ROLES_WITH_STANDBY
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


def colour(browser, selector):
    return browser.execute_script("return getComputedStyle(document.querySelector(arguments[0])).color", selector)


@contextmanager
def on_a_phone(browser):
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride",
                            {"width": 390, "height": 800, "deviceScaleFactor": 1, "mobile": True})
    yield
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_it_stays_up_to_date_and_shows_names_as_text_and_no_row_values(rig, browser):
    rig.define(f"create table {MARKUP_LABEL} (id text primary key, zone text, note text)", **{MARKUP_LABEL: BY_ZONE})
    rig.prepare()
    with rig.source.session() as session:
        session.query("begin; create type held as enum (); drop type held")  # holds every load back
        rig.start_role("run")
        wait_until(lambda: rig.status().sources, "the hub answers")
        browser.get(f"http://{rig.http}/")
        await_text(browser, "#loads", "Snapshot of hq")
        await_text(browser, "#notices", "pg_terminate_backend")
        await_text(browser, '[data-link="hq/n"] .progress', "<img src=x")
        with on_a_phone(browser):
            assert min(bar.size["width"] for bar in browser.find_elements(By.TAG_NAME, "progress")) >= 100
            assert browser.execute_script("return document.documentElement.scrollWidth") <= 390
        session.query("commit")
    rig.wait()

    with rig.north.session() as north, rig.south.session() as south:
        for target in (north, south):
            target.query(f"begin; lock table {MARKUP_LABEL}")
        rig.config["hub"] |= {"lag_warning": "100ms", "lag_alarm": "1s"}
        rig.reload()
        rig.source.query(f"insert into {MARKUP_LABEL} values ('early', 's', '')")
        wait_until(lambda: rig.status().spokes["s"]["lag_level"] == "alarm", "the second spoke is in alarm")
        rig.source.query(f"insert into {MARKUP_LABEL} values ('late', 'n', '')")
        await_text(browser, "#notices", "spoke n lags by")
        assert texts(browser, "#spokes h3") == ["s", "n"]
        notices = "".join(texts(browser, "#notices"))
        assert notices.index("spoke s lags by") < notices.index("spoke n lags by")
        for target in (north, south):
            target.query("commit")
    rig.config["hub"] |= {"lag_warning": "1h", "lag_alarm": "2h"}
    rig.reload()
    wait_until(lambda: browser.title == "trailhub", "all is well again")
    healthy = colour(browser, "#summary")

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
    assert "hub down" in browser.title and texts(browser, "#summary.error") == ["The hub does not answer"]
    assert colour(browser, "#summary") != healthy


@pytest.mark.slow
def test_it_finds_one_among_a_thousand_spokes(rig, browser):
    rig.define(ITEMS, item={})
    rig.config["spokes"] = {"site0": {}}
    rig.command("certs", "init")
    rig.config["spokes"] = {f"site{number}": {} for number in range(1000)}
    rig.start_role("hub")
    wait_until(lambda: rig.status().sources, "the hub answers")
    browser.get(f"http://{rig.http}/")
    await_text(browser, "#summary", "1000 spokes: 1000 offline")
    assert len(texts(browser, "#crowd button")) == 1000 and len(texts(browser, "#spokes .link")) == 8
    browser.find_element(By.ID, "next").click()
    await_text(browser, "#shown", "9 to 16 of 1000")
    browser.find_element(By.ID, "filter").send_keys("site777")
    assert texts(browser, "#spokes h3") == ["site777"]
    of_source, of_spoke = texts(browser, ".notice")
    assert "trailhub capture hq" in of_source and "trailhub spoke site777" in of_spoke

    assert set(texts(browser, "#crowd button")) == {"×"}
    browser.switch_to.active_element.send_keys(Keys.TAB)
    for key in (Keys.ARROW_RIGHT, Keys.ARROW_RIGHT, Keys.ENTER):
        browser.switch_to.active_element.send_keys(key)
    assert browser.switch_to.active_element.accessible_name == "site2: offline"
    assert texts(browser, "#spokes h3")[0] == "site2"
    browser.switch_to.active_element.send_keys(Keys.TAB)
    assert browser.switch_to.active_element.text == "Metrics"
    assert len(rig.command("status", expect=1).stdout.splitlines()) < 40


def test_an_error_keeps_its_cause_whatever_brackets_it_has(rig, browser):
    rig.define('create table "sale (old)" (id int primary key, zone text)', **{'"sale (old)"': BY_ZONE})
    rig.replicate()
    rig.north.query('alter table "sale (old)" add constraint never check (false)')
    rig.source.query("""insert into "sale (old)" values (31337, 'n')""")
    rig.config["spokes"]["s"]["dsn"] = f"host=localhost port={rig.target_cluster.port.number} user=postgres"
    rig.restart()
    wait_until(lambda: rig.status().sources, "the hub answers")
    browser.get(f"http://{rig.http}/")
    await_text(browser, "#notices", "no password supplied")
    await_text(browser, "#notices", "failed: SQLSTATE 23514")
    await_text(browser, "#notices", "it tries again by itself in")
    assert '"sale (old)" at ' in texts(browser, "#notices")[0] and "31337" not in browser.page_source


@pytest.mark.slow
def test_the_pages_of_two_hubs_show_both_and_only_that_of_the_active_one_has_spokes(rig, browser):
    rig.define(ITEMS, item=BY_ZONE)
    rig.add_standby()
    rig.replicate(ROLES_WITH_STANDBY)
    hubs = {"hub": rig, "standby": rig.standby}
    active = hubs.pop(rig.active_hub())
    ((role, standby),) = hubs.items()

    browser.get(f"http://{standby.http}/")
    await_text(browser, "#summary", f"{standby.listen} standby, {active.listen} active")
    assert texts(browser, ".link") == [] and browser.title == "trailhub"
    browser.get(f"http://{active.http}/")
    await_text(browser, "#other-hub", "standby")
    rig.roles[role].kill()
    await_text(browser, "#other-hub", "unreachable")
    await_text(browser, ".notice.warning", f"the hub at {standby.listen} has been unreachable")
