"""Money is a count of the unit that lc_monetary gives it, so a target with another unit is refused."""
import subprocess
import tempfile
from pathlib import Path

import pytest

from system.hints import follow_hint

YEN = """LC_MONETARY
int_curr_symbol "JPY "
currency_symbol "Y"
mon_decimal_point "."
mon_thousands_sep ","
mon_grouping 3
positive_sign ""
negative_sign "-"
int_frac_digits 0
frac_digits 0
p_cs_precedes 1
p_sep_by_space 0
n_cs_precedes 1
n_sep_by_space 0
p_sign_posn 1
n_sign_posn 1
END LC_MONETARY
"""
FEE = "create table fee (id int primary key, amount money);"
REFUSAL = "its lc_monetary has 2 digits after the point, and the source's 0"

pytestmark = [pytest.mark.own_source(), pytest.mark.own_target()]


@pytest.fixture(autouse=True)
def yen(monkeypatch):
    """Gives the servers that start from now on a locale `yen`."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        # It warns of the other categories, and exits 1.
        subprocess.run(["localedef", "--force", f"{directory}/yen"], input=YEN, text=True, capture_output=True)
        monkeypatch.setenv("LOCPATH", f"{directory}:/usr/lib/locale")
        yield


@pytest.fixture(autouse=True)
def only_for_servers(yen, rig):
    """Under LOCPATH, glibc's newlocale() leaks."""
    rig.environment["LOCPATH"] = ""


@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.in_ci("True")
def test_a_target_with_another_unit_is_refused_until_it_has_the_sources(rig, exists):
    for database in (rig.source, rig.south):
        database.set_defaults(lc_monetary="yen")
    rig.define(FEE + "set lc_monetary = yen; insert into fee values (1, 1200)", fee={})
    if exists:
        rig.north.script(FEE)
    else:
        assert REFUSAL in rig.command("check", expect=1).output
    rig.prepare_unseen("n")
    rig.start_role("hub", "capture hq", "spoke n", "spoke s")
    assert REFUSAL in rig.wait("n", expect=1).stderr
    follow_hint(rig, rig.command("check", expect=None).stdout, rig.north, start="must have that locale")
    rig.wait()
    for target in rig.spokes.values():
        assert target.value("set lc_monetary = yen; select amount::numeric from fee") == 1200


@pytest.mark.parametrize("kind", ["money", "money[]", "price"])
@pytest.mark.in_ci("price")
def test_a_new_column_of_money_is_refused_too(rig, kind):
    rig.source.set_defaults(lc_monetary="yen")
    rig.define("create domain price as money; create table fee (id int primary key)", fee={})
    rig.replicate()
    rig.source.query(f"alter table fee add amount {kind}")
    assert REFUSAL in rig.wait(expect=1).stderr


def test_a_map_may_not_compute_with_money_that_has_no_cents(rig):
    rig.define(FEE, fee={"map": {"total": "cast(amount as numeric)"}})
    rig.command("check")
    for database in (rig.source, *rig.spokes.values()):
        database.set_defaults(lc_monetary="yen")
    assert "total would read money as having 2 digits" in rig.command("check", expect=2).output


@pytest.mark.parametrize("end", ["source", "north"])
@pytest.mark.in_ci("north")
def test_a_unit_that_changes_later_stops_the_spoke_until_it_is_put_back(rig, end):
    rig.define(FEE + "insert into fee values (1, 12)", fee={})
    rig.replicate()
    getattr(rig, end).set_defaults(lc_monetary="yen")
    assert "digits after the point" in rig.wait("n", expect=1).stderr
    rig.command("status", expect=1)
    getattr(rig, end).query(f"alter database {getattr(rig, end).name} reset lc_monetary")
    rig.assert_exact()


def test_a_unit_that_is_reset_under_an_open_session_is_noticed(rig):
    for database in (rig.source, *rig.spokes.values()):
        database.set_defaults(lc_monetary="yen")
    rig.define("create type price as (amount money); create table fee (id int primary key, prices price[])", fee={})
    rig.replicate()
    rig.north.query("alter database n reset lc_monetary")
    assert REFUSAL in rig.wait("n", expect=1).stderr


def test_load_none_compares_the_unit(rig):
    rig.source.set_defaults(lc_monetary="yen")
    for database in (rig.source, rig.north):
        database.script(FEE + "insert into fee values (1, 12)")
    rig.tables["public.fee"] = {}
    rig.config["spokes"]["n"]["load"] = "none"
    rig.prepare_unseen("n", "s")
    rig.start_role("run")
    assert REFUSAL in rig.wait("n", expect=1).stderr
