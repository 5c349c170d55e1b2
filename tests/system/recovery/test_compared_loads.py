"""A table that a spoke already has is copied again by comparing. Only the rows that differ are sent and written."""
import os
import re
import shutil
import subprocess

import pytest

from support.host import wait_until
from system.commands.test_verify import findings, verify
from system.kinds import kinds, on_each_kind
from system.rig import BY_ZONE, DOCS, noise, row_stamps

LARGE_ROWS = int(os.environ.get("TRAILHUB_TEST_ROWS", 1_000_000))
OUR_SLOT = "from pg_replication_slots where database = current_database() and not temporary"

# MariaDB prints `price` with other zeros than the source does. Each row of `tick` exists four times.
SHOP = """create table item (id int primary key, zone text, price numeric, code text);
          create table part (id int primary key, item int references item, code text);
          create table tick (zone text, code text);
          insert into item select g, case when g <= 3000 then 'n' else 's' end, round(g / 10.0, 2), md5(g::text)
            from generate_series(1, 3010) g;
          insert into part select id, id, md5(code) from item;
          insert into tick select zone, code from item, generate_series(1, 4) where id % 3 = 0;"""
CHANGES = """update item set price = 0 where id = 1; update item set zone = 's' where id = 2;
             insert into item values (0, 'n', 1.50, null); delete from part where id = 3;
             delete from tick where ctid = (select min(ctid) from tick where code = md5('3'));
             insert into tick values ('n', md5('6'));"""
UNCHANGED = {"item": "id > 2", "part": "id > 3",
             "tick": "code not in ('eccbc87e4b5ce2fe28308fd9f2a7baf3', '1679091c5a880faf6fb5e6087eb1b2dc')"}


def define_shop(rig):
    rig.define(SHOP, item=BY_ZONE, part={"follow": "public.item"}, tick=BY_ZONE)


def define_narrow(rig, rows):
    rig.define(f"""create table item (id int primary key, zone text, qty int);
                   insert into item select g, 'n', hashint4(g) % 1000 from generate_series(1, {rows}) g;""",
               item=BY_ZONE)


def start_behind_proxy(rig, proxy_to):
    """Returns the proxy in front of spoke n, once it has been loaded."""
    proxy = proxy_to(rig.listen)
    rig.prepare()
    rig.start_role("hub", "capture hq", "spoke s")
    rig.roles["spoke n"] = rig.start("spoke", "n", "--hub", str(proxy.port), "--dsn", rig.north.dsn)
    rig.wait()
    return proxy


def bytes_for(proxy, action):
    before = proxy.passed_bytes
    action()
    return proxy.passed_bytes - before


def stop_capture(rig):
    rig.roles["capture hq"].stop()
    wait_until(lambda: not rig.source.value(f"select active {OUR_SLOT}"), "the slot is free")


def reset_after(rig, changes):
    stop_capture(rig)
    rig.source.script(changes)
    rig.command("prepare", "--reset")
    rig.start_role("capture hq")
    rig.wait()


def stamps(rig):
    return [row_stamps(rig.north, table, condition) for table, condition in UNCHANGED.items()]


def written_rows(rig, role="spoke n"):
    """By table, for its last load that has compared."""
    return {table: int(rows) for table, rows in re.findall(r"compared public\.(\w+): (\d+) of", rig.roles[role].stderr)}


@on_each_kind
@pytest.mark.in_ci("postgres", "sqlite")
def test_after_a_reset_and_in_a_repair_only_the_rows_that_differ_are_sent_and_written(rig, proxy_to, target_kind):
    define_shop(rig)
    proxy = start_behind_proxy(rig, proxy_to)
    loaded, before = proxy.passed_bytes, stamps(rig)
    assert bytes_for(proxy, lambda: reset_after(rig, CHANGES)) < loaded / 8
    rig.assert_exact()
    assert stamps(rig) == before
    assert written_rows(rig) == {"item": 3, "part": 2, "tick": 2}
    assert written_rows(rig, "spoke s") == {"item": 1, "part": 1, "tick": 0}

    rig.north.script("update item set code = 'x' where id = 1; "
                     "insert into tick (zone, code) values ('n', 'x'), ('n', 'x')")
    before, found = stamps(rig)[:2], {}
    assert bytes_for(proxy, lambda: found.update(findings(verify(rig, "--repair")))) < loaded / 10
    assert found == {("n", "public.item"): ("repaired", 0, 0, 1), ("n", "public.tick"): ("repaired", 0, 2, 0)}
    rig.assert_exact()
    assert stamps(rig)[:2] == before

    rig.command("resync", "n", "public.part")
    assert set(row_stamps(rig.north, "part")).isdisjoint(before[1])


def lose_hub(rig):
    rig.roles["spoke n"].stop()
    rig.source.script(CHANGES + f"insert into tick select 'x', {noise(200_000)};" * 3)
    rig.wait("s")
    wait_until(lambda: len(rig.segments("capture")) == 1, "capture has removed the changes")
    rig.roles["hub"].stop()
    shutil.rmtree(rig.data / "hub/trails")
    rig.start_role("hub", "spoke n")


def lose_capture(rig):
    rig.roles["hub"].stop()
    rig.source.script(CHANGES)
    lsn = rig.source.value("select pg_current_wal_lsn()")
    wait_until(lambda: rig.slot_has_passed(lsn), "capture has the changes")
    stop_capture(rig)
    shutil.rmtree(rig.data / "capture")
    rig.start_role("hub", "capture hq")


def drop_backlog(rig):
    rig.roles["spoke n"].stop()
    rig.source.script(CHANGES)
    for _ in range(30):
        rig.source.script(f"insert into tick select 'n', {noise(400_000)}; delete from tick where length(code) > 32")
        rig.wait("s")
    rig.start_role("spoke n")


def restore_dump(rig):
    """Into a new database, so that every OID is another."""
    stop_capture(rig)
    rig.source.script(CHANGES)
    dump = subprocess.run([rig.source_cluster.programs / "pg_dump", "-t", "public.*", "-d", rig.source.dsn],
                          capture_output=True, text=True, check=True).stdout
    rig.replace_source("")
    rig.source.script(dump)
    rig.command("prepare", "--reset")
    rig.start_role("capture hq")


@pytest.mark.slow
@pytest.mark.parametrize("fault", [lose_hub, lose_capture, drop_backlog, restore_dump])
def test_equal_rows_stay_whatever_has_caused_the_gap(rig, fault):
    define_shop(rig)
    rig.config["trail"] = {"segment_size": "64kB", "retain": "0s", "max_size": "4MB"}
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    before = stamps(rig)
    fault(rig)
    rig.assert_exact()
    assert stamps(rig) == before and written_rows(rig) == {"item": 3, "part": 2, "tick": 2}


@pytest.mark.slow
def test_one_wrong_row_among_many_narrow_ones_costs_under_a_hundredth_of_a_load(rig, proxy_to):
    define_narrow(rig, LARGE_ROWS)
    proxy = start_behind_proxy(rig, proxy_to)
    loaded = proxy.passed_bytes
    rig.north.query("update item set qty = 1000 where id = 12345")
    repaired = bytes_for(proxy, lambda: verify(rig, "--repair"))
    reset = bytes_for(proxy, lambda: reset_after(rig, "update item set qty = 1000 where id = 7"))
    scattered = bytes_for(proxy, lambda: reset_after(rig, "update item set qty = 1001 where id % 100 = 0"))
    print(f"load {loaded}, repair {repaired}, reset {reset}, reset with 1% changed {scattered}")
    assert max(repaired, reset) < loaded / 100 and scattered < loaded / 5
    assert written_rows(rig) == {"item": LARGE_ROWS // 100}
    rig.assert_exact()


@pytest.mark.slow
def test_it_finishes_over_a_link_that_is_cut_again_and_again(rig, proxy_to):
    rig.define("""create table item (id int primary key, zone text, note text);
                  insert into item select g, 'n', (select string_agg(md5(g || '.' || k), '')
                                                     from generate_series(1, 30) k)
                    from generate_series(1, 10000) g;""", item=BY_ZONE)
    proxy = start_behind_proxy(rig, proxy_to)
    loaded, scans, before = proxy.passed_bytes, len(rig.copied_tables()), row_stamps(rig.north, "item", "id % 5 > 0")
    proxy.cut_every(150_000)
    sent = bytes_for(proxy, lambda: reset_after(rig, "update item set note = reverse(note) where id % 5 = 0"))
    assert 5 * 150_000 < sent < loaded / 2 and len(rig.copied_tables()) == scans + 1
    rig.north.query("update item set note = '' where id % 5 = 0")
    assert findings(verify(rig, "--repair")) == {("n", "public.item"): ("repaired", 0, 0, 2000)}
    rig.assert_exact()
    assert row_stamps(rig.north, "item", "id % 5 > 0") == before


@pytest.mark.slow
@on_each_kind
@pytest.mark.parametrize("changes", ["update item set qty = -1 where id % 10 > 0", "alter table item add note text",
                                     "delete from item where id > 10"])
def test_a_table_that_is_mostly_different_or_has_other_columns_is_replaced(rig, proxy_to, target_kind, changes):
    define_narrow(rig, 30_000)
    proxy = start_behind_proxy(rig, proxy_to)
    loaded = proxy.passed_bytes
    assert bytes_for(proxy, lambda: reset_after(rig, changes)) < 1.2 * loaded
    rig.assert_exact()
    assert written_rows(rig) == {}


@pytest.mark.slow
def test_indexes_labels_and_sequences_that_changed_in_the_gap_arrive_with_the_rows(rig):
    rig.define("""create type mood as enum ('sad');
                  create table item (id serial primary key, zone text, mood mood, tag int constraint one unique,
                                     twice int generated always as (id * 2) stored);
                  insert into item (zone, mood, tag) select 'n', 'sad', g from generate_series(1, 2000) g;""",
               item=BY_ZONE)
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    before = row_stamps(rig.north, "item", "id between 3 and 2000")
    reset_after(rig, """alter type mood add value 'glad'; alter table item drop constraint one;
                        update item set mood = 'glad', tag = 2 where id = 1; create index by_tag on item (tag);
                        insert into item (zone) values ('n');""")
    rig.assert_exact()
    assert row_stamps(rig.north, "item", "id between 3 and 2000") == before
    assert rig.north.value("select to_regclass('by_tag') is not null and nextval('item_id_seq') > 2001")


@pytest.mark.slow
@pytest.mark.parametrize("then", ["add primary key (id, zone)", "replica identity full"])
def test_a_table_that_the_site_publishes_can_lose_its_key_in_the_gap(rig, then):
    define_narrow(rig, 2000)
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    rig.north.script("create publication own for table item")
    reset_after(rig, f"update item set qty = null where id = 1; alter table item drop constraint item_pkey, {then}")
    rig.assert_exact()


@pytest.mark.slow
def test_tables_are_compared_and_loaded_if_the_hub_has_no_room_to_keep_their_rows(rig):
    """The free space is enough for the stream, but not for a snapshot."""
    rig.define(DOCS + DOCS.replace("doc", "page"), doc=BY_ZONE, page=BY_ZONE)
    rig.config["trail"] = {"segment_size": "64kB", "min_free": f"{shutil.disk_usage(rig.directory).free // 2500}kB"}
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    rig.north.script("update doc set body = '' where id in (1, 4999); delete from page where id = 3")
    assert findings(verify(rig, "--repair")) == {("n", "public.doc"): ("repaired", 0, 0, 2),
                                                 ("n", "public.page"): ("repaired", 1, 0, 0)}
    reset_after(rig, "update doc set body = '' where id in (1, 4999)")
    rig.assert_exact()
    assert written_rows(rig) == {}


@pytest.mark.slow
@kinds("postgres")
def test_with_a_map_or_another_spelling_equal_rows_are_not_written(rig, target_kind):
    rig.define("""create table item (id int primary key, name text); create table price (id int, amount numeric(6, 1));
                  insert into item select g, g from generate_series(1, 500) g;
                  insert into price select g, g from generate_series(1, 500) g;""",
               item={"map": {"name": "md5(name)"}}, price={})
    rig.north.script("create table price (id int, amount numeric(12, 3))")
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    reset_after(rig, "update item set name = 'x' where id = 1; delete from price where id = 1")
    assert written_rows(rig) == {"item": 1, "price": 1} and findings(verify(rig)) == {}


def test_rows_are_replaced_if_they_cannot_be_repaired(rig):
    rig.target_cluster.create_user("site")
    rig.north.script("revoke temporary on database n from public; grant create on database n to site;"
                     "grant create on schema public to site;")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_as("site")
    define_shop(rig)
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    reset_after(rig, CHANGES)
    rig.assert_exact()
    assert "replaces all rows of public.item: " in rig.roles["spoke n"].stderr


@pytest.mark.slow
def test_a_repair_that_spoils_a_row_outside_its_buckets_is_not_committed(rig):
    define_narrow(rig, 5000)
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    rig.north.script("""update item set qty = null where id = 1;
                        create function spoil() returns trigger language plpgsql as
                            'begin update public.item set qty = null where id between 100 and 110; return null; end';
                        create trigger spoil after update on item for each row when (new.id = 1)
                            execute function spoil();
                        alter table item enable always trigger spoil;""")
    report = verify(rig, "--repair", expect=None)
    wrong = rig.north.value("select count(*) from item where qty is null")
    assert (report["exact"], wrong) in ((True, 0), (False, 1))
    rig.north.query("update item set qty = null where id = 1")
    rig.north.query("update item set qty = mod(hashint4(id), 1000) where id > 1")
    reset_after(rig, "")
    rig.assert_exact()
    assert "replaces all rows of public.item: more of its rows differ" in rig.roles["spoke n"].stderr


@pytest.mark.slow
@pytest.mark.parametrize("role", ["hub", "spoke n"])
def test_equal_rows_stay_if_a_role_is_killed_during_the_comparison(rig, role):
    define_shop(rig)
    rig.replicate(("hub", "capture hq", "spoke n", "spoke s"))
    before = stamps(rig)
    stop_capture(rig)
    rig.source.script(CHANGES)
    rig.command("prepare", "--reset")
    with rig.north.session() as site:
        site.query("begin; lock table item in share mode")
        rig.start_role("capture hq")
        wait_until(lambda: rig.north.query("select 1 from pg_locks where not granted"), "the repair waits")
        rig.roles[role].kill()
        rig.start_role(role)
        site.query("commit")
    rig.assert_exact()
    assert stamps(rig) == before
