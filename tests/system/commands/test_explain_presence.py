"""`explain` says which spokes have a row now, and tells no spoke which row it asks about."""
import json
import re

import pytest

from support.host import wait_until
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES
from system.wire import Peer, field, fixed_field, frame

# Field numbers of Frame, and of its two messages.
HASH_REQUEST, ROW_HASHES = 92, 93
TOKEN, IS_LAST, SEED = 1, 3, 5


def spokes(rig, *words):
    return {spoke["name"]: spoke for spoke in json.loads(rig.command("explain", "--json", *words).stdout)["spokes"]}


def counts(rig, *words):
    return [spoke.get("unknown_because", spoke["matching_rows"]) for spoke in spokes(rig, *words).values()]


def test_it_finds_a_row_where_it_should_not_be_and_says_what_it_cannot_know(rig):
    rig.define(ITEMS + PINGS + "insert into ping values ('n', 1), ('n', 1), ('n', null), ('s', 1);"
               "insert into item select id, 'n', 0 from generate_series(10, 30000) id",
               item=BY_ZONE, ping=BY_ZONE)
    rig.replicate(ROLES)
    rig.south.query("insert into item values (1, 'n', 10)")
    rig.north.query("delete from item where id = 2")
    text = rig.command("explain", "public.item", "id=1").stdout
    assert re.search(r"SPOKE +HAS IT NOW +NOTE\ns +yes +but it should not get it.*\nn +yes ", text)
    assert re.search(r"\nn +no +but it should get it", rig.command("explain", "public.item", "id=2").stdout)
    assert counts(rig, "public.item", "id=30000") == [1, 0]
    assert "but " not in rig.command("explain", "public.item", "id=5", "zone=n").stdout
    rig.north.query("insert into item values (5, 'n', 0)")
    text = rig.command("explain", "public.item", "id=5", "zone=n").stdout
    assert re.search(r"\nn +yes +but the source has no such row", text)
    assert counts(rig, "public.ping", "zone=n", "n=1") == [2, 0]
    assert counts(rig, "public.ping", "zone=n", "n=NULL") == [1, 0]

    rig.roles["spoke s"].stop()
    rig.source.query("update item set qty = 0 where id = 2")
    rig.wait_for_state("spokes", "n", "stopped")
    wait_until(lambda: rig.status().spokes["n"]["lag_seconds"] >= 0.5, "it is behind")
    text = rig.command("explain", "public.item", "id=1").stdout
    assert re.search(r"\ns +unknown +offline; .*not connected.*\nn +yes +stopped; [\d.]+ s behind", text)
    rig.roles["hub"].stop()
    text = rig.command("explain", "public.item", "id=1").stdout
    assert re.search(r"matches 1 of 2 spokes: n\nthe spokes were not asked .*: hub at .*refused", text)
    found = json.loads(rig.command("explain", "--json", "public.item", "id=1").stdout)
    assert "refused" in found["search"]["problem"] and not any("has" in spoke for spoke in found["spokes"])


def test_a_spoke_is_asked_the_same_whichever_row_is_sought(rig):
    rig.define("create table person (email text primary key, zone text);"
               "insert into person values ('ann@north', 'n'), ('bob@south', 's')", person=BY_ZONE)
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke n")
    rig.wait("n")
    questions = []
    with Peer(rig, "spoke-s") as peer:
        for email in ("ann@north", "bob@south"):
            command = rig.start("explain", "public.person", f"email={email}")
            questions.append(peer.expect(HASH_REQUEST))
            peer.send(frame(field(ROW_HASHES, fixed_field(TOKEN, questions[-1].pop(TOKEN)) + field(IS_LAST, 1))))
            assert re.search(r"\ns +no ", command.finish().stdout.partition("HAS IT NOW")[2])
    assert questions[0].pop(SEED) != questions[1].pop(SEED)
    assert questions[0] == questions[1] and b"ann@" not in peer.received


@pytest.mark.slow
def test_it_follows_mapped_names_wider_types_and_links_and_gives_up_in_time(rig):
    rig.define(ITEMS + """
        create table price (amount numeric, share real, zone text, secret text, primary key (amount, share));
        create table shifted (id int primary key, zone text);
        create table line (id int primary key, item int references item);
        create table log (zone text, n int);
        insert into price values (1.50, 0.1, 'n', 'x'); insert into shifted values (1, 'n');
        insert into line values (7, 3); insert into log values ('n', 5);""",
               item=BY_ZONE | {"target": "public.article", "map": {"number": "id"}},
               price=BY_ZONE | {"exclude": ["secret"]}, shifted=BY_ZONE | {"map": {"id": "id + 100"}},
               line={"follow": "public.item"}, log=BY_ZONE | {"exclude": ["zone"]})
    rig.on_targets("create table article (number int primary key, zone text, qty int);"
                   "create table price (amount numeric, share float8, zone text, primary key (amount, share))")
    rig.replicate()
    assert counts(rig, "public.item", "id=1") == [1, 0]
    assert counts(rig, "public.item", "zone=s") == [0, 2]
    assert counts(rig, "public.price", "amount=1.5", "share=0.1") == [1, 0]
    assert counts(rig, "public.line", "id=7") == [0, 1]
    assert counts(rig, "public.log", "zone=n", "n=5") == [1, 0]
    assert "give the row's key, or" in rig.command("explain", "public.log", "zone=n").stdout
    assert "does not keep the column id as" in spokes(rig, "public.shifted", "id=1")["n"]["unknown_because"]
    assert "were not asked" in rig.command("explain", "public.item", "id=1", "--timeout", "0").stdout
    with rig.south.session() as session:
        session.query("begin; lock table article")
        found = spokes(rig, "public.item", "id=1", "--timeout", "2")
        assert found["n"]["has"] and "--timeout" in found["s"]["unknown_because"]
        session.query("commit")
    rig.wait()


@kinds("sqlite", "mariadb")
def test_it_asks_spokes_on_other_databases(rig, target_kind):
    rig.define(ITEMS + PINGS + """
        create table sale (code uuid, at timestamptz, amount numeric(8, 2), zone text, primary key (code, at, amount));
        insert into ping values ('n', 1), ('n', 1), ('s', null);
        insert into sale values ('a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '2030-01-01 10:00:00.5+02', 1.5, 's');""",
               item=BY_ZONE, ping=BY_ZONE, sale=BY_ZONE)
    rig.replicate()
    rig.south.query("insert into item (id, zone, qty) values (1, 'n', 10)")
    assert counts(rig, "public.item", "id=1") == [1, 1]
    assert counts(rig, "public.ping", "zone=n", "n=1") == [2, 0]
    assert counts(rig, "public.sale", "code=A0EEBC999C0B4EF8BB6D6BB9BD380A11", "at=2030-01-01 08:00:00.5Z",
                  "amount=1.5") == [0, 1]
