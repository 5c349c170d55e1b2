"""`./dev demo` is the first thing that a new user runs."""
import os
import re
import signal
import sqlite3
import subprocess
import urllib.request
from contextlib import closing

import psycopg2
import pytest

from support.deployment import PROJECT, default_binary
from support.host import PATIENCE_SECONDS, wait_until

DEMO = [PROJECT / "dev", "demo"]
ENVIRONMENT = {**os.environ, "TRAILHUB": str(default_binary())}


def test_the_demo_shows_a_customer_on_one_spoke_and_then_on_another():
    output = subprocess.run(DEMO, env=ENVIRONMENT, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert re.findall(r"^ +(\w+) +\w+ +1 +Ada .*kettle, teapot$", output, re.MULTILINE) == ["shop", "europe", "asia"]
    assert "asia is a SQLite file" in output


@pytest.mark.slow
def test_the_demo_of_a_feed_shows_a_customer_in_the_copy_and_on_one_spoke_after_another():
    output = subprocess.run([*DEMO, "--feed"], env=ENVIRONMENT, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert re.findall(r"^ +(\w+|the copy) +\w+ +1 +Ada +(\w+) +120.50$", output, re.MULTILINE) == [
        ("the copy", "London"), ("europe", "London"), ("the copy", "Singapore"), ("asia", "Singapore")]


def test_the_demo_can_stay_up_under_traffic_and_cleans_up_when_interrupted(tmp_path):
    output = tmp_path / "output"
    with open(output, "w") as file:
        demo = subprocess.Popen([*DEMO, "--keep"], env=ENVIRONMENT, stdout=file)
    try:
        wait_until(lambda: "Ctrl-C" in output.read_text() or demo.poll() is not None, "the demo says how to connect")
        dsns = dict(re.findall(r"(\w+): +\S*psql '(.*)'", output.read_text()))
        assert list(dsns) == ["shop", "europe", "americas"]
        (dashboard,) = re.findall(r"dashboard: +(http://127\.0\.0\.1:\d+/)", output.read_text())
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(dashboard) as page:
            assert b"dashboard.js" in page.read()
        (path,) = re.findall(r"asia: +sqlite3 '(.*)'", output.read_text())
        with closing(sqlite3.connect(path)) as asia:
            assert asia.execute("select count(*) from product").fetchall() == [(3,)]

        def has_new_purchase(region):
            with closing(psycopg2.connect(dsns[region])) as connection, connection.cursor() as cursor:
                cursor.execute("select 1 from purchase where id > 6")
                return cursor.fetchone()

        wait_until(lambda: any(map(has_new_purchase, list(dsns)[1:])), "a new purchase has reached a spoke")
    finally:
        demo.send_signal(signal.SIGINT)
        demo.wait(PATIENCE_SECONDS)

    assert not os.path.exists(re.search(r"status -c (.*)", output.read_text())[1])
    assert not os.path.exists(path)
    for dsn in dsns.values():
        with pytest.raises(psycopg2.OperationalError):
            psycopg2.connect(dsn)
