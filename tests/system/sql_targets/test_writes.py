"""Each change finds exactly its row, however the rows of a batch are sent."""
import re

import pytest

from support.host import peak_memory_bytes
from system.hints import hints_of
from system.kinds import kinds
from system.rig import BY_ZONE, ITEM_TABLE, ROLES, noise

MANY_ITEMS = ITEM_TABLE + "insert into item select g, 'n', g from generate_series(1, 700) g;"


def assert_exact_without_a_load(rig):
    rig.assert_exact()
    assert not rig.load_reasons()


def server_counts(rig, *names):
    return [int(rig.target_cluster.admin.query("show global status like %s", name)[0][1]) for name in names]


def test_tables_without_an_enforced_key_keep_their_duplicates_and_nulls(rig):
    rig.define(f"""
        create table ping (zone text, rowid int, amount numeric(30, 2), level float8, note text, photo bytea);
        insert into ping select 'n', nullif(g % 3, 0), 1e27 + g % 2, 0.1::float8 + 0.2, null, null
            from generate_series(1, 12) g;
        insert into ping select 'n', 7, null, null, body || ending, convert_to(body, 'utf8')
            from {noise(20_000)} t (body), unnest(array['a', 'a', 'A', 'a ']) ending;
        create table badge (zone text, code text unique, n int);
        insert into badge values ('n', null, 1), ('n', null, 1), ('n', null, 2), ('n', 'a', 3), ('n', 'b', 4);""",
               ping=BY_ZONE, badge=BY_ZONE)
    rig.replicate()
    one_ping = "ctid = (select min(ctid) from ping where {})".format
    rig.deliver(f"""
        delete from ping where {one_ping("rowid is null and amount > 1e27")};
        update ping set rowid = null where {one_ping("rowid = 1")};
        update ping set rowid = rowid + 1 where rowid < 7;
        update ping set level = 1 where {one_ping("note like '%a'")};
        delete from ping where note like '%a ';
        update ping set zone = zone where rowid is null;
        update badge set code = 'c' where ctid = (select min(ctid) from badge where n = 1);
        update badge set code = null where code = 'a';
        update badge set code = 'a' where code = 'b';
        delete from badge where n = 2;""", "backlog")
    assert_exact_without_a_load(rig)


@pytest.mark.in_ci("mariadb")
def test_keys_and_unique_values_can_be_shifted_and_exchanged(rig):
    rig.define(MANY_ITEMS + """
        create unique index on item (qty);
        create table seat (zone text, line int, place text, who text, primary key (place, line));
        insert into seat select 'n', g / 2, chr(97 + g % 2), g from generate_series(1, 600) g;""",
               item=BY_ZONE, seat=BY_ZONE)
    rig.replicate()
    rig.deliver("""do $$ begin for i in reverse 700..1 loop
                       update item set id = id + 1 where id = i;
                       update seat set line = line + 1 where line = i;
                   end loop; end $$;
                   insert into item values (1, 'n', 0);""", "backlog")
    rig.assert_exact()
    rig.source.query("update seat set who = who || '!'")
    rig.source.query("update item set qty = -1 where id = 2; update item set qty = 1 where id = 3;"
                     "update item set qty = 2 where id = 2")
    rig.assert_exact()
    rig.source.query("update seat set place = 'z' where place = 'a'; update seat set place = 'a' where place = 'b';"
                     "update seat set place = 'b' where place = 'z'")
    assert_exact_without_a_load(rig)


@pytest.mark.in_ci("mariadb")
def test_a_missing_or_doubled_row_among_many_stops_the_spoke_and_is_named(rig):
    rig.define(MANY_ITEMS + "create table reading (zone text, seq int, level int);"
               "insert into reading values ('n', 1, 10), ('n', 2, 20);",
               item=BY_ZONE, reading=BY_ZONE | {"key": ["seq"]})
    rig.replicate()

    def assert_stops(damage, change, cause):
        rig.north.query(damage)
        before = rig.north.query("select * from item order by id"), rig.north.query("select * from reading")
        rig.source.query(change)
        assert re.search(cause, rig.wait(expect=1).output)
        assert (rig.north.query("select * from item order by id"), rig.north.query("select * from reading")) == before
        rig.command("verify", "--repair", "n")
        rig.assert_exact()

    assert_stops("delete from item where id = 300", "update item set qty = qty + 1",
                 r"UPDATE of public\.item at \S+ matched no row \(id = 300\)")
    assert_stops("delete from item where id = 699", "delete from item where id > 400",
                 r"DELETE of public\.item at \S+ matched no row \(id = 699\)")
    # In the order of the keys, the second update would find the row that the first has moved.
    assert_stops("delete from item where id = 400",
                 "update item set id = 401 where id = 400; update item set id = 400 where id = 399",
                 r"UPDATE of public\.item at \S+ matched no row \(id = 400\)")
    assert_stops("insert into item values (900, 'n', 0)",
                 "insert into item select g, 'n', g from generate_series(800, 999) g",
                 r"INSERT of public\.item at \S+ failed \(id = 900\): SQLSTATE 23505")
    # The two updates find two rows in all.
    assert_stops("update reading set seq = 1", "update reading set level = 0",
                 r"UPDATE of public\.reading at \S+ matched 2 rows in place of 1 \(seq = 1\)")


@pytest.mark.in_ci("sqlite")
def test_large_values_that_an_update_leaves_out_stay_and_wide_rows_arrive(rig):
    columns = [f"c{n}" for n in range(900)]
    rig.define(f"""
        create table memo (id int primary key, hits int, body text, photo bytea);
        insert into memo select g, 0, g || body, convert_to(body, 'utf8')
            from generate_series(1, 40) g, {noise(40_000)} t (body);
        create table wide (id int primary key, {", ".join(f"{name} int" for name in columns)});
        insert into wide (id, c899) select g, g from generate_series(1, 30) g;
        create table loose as select * from wide;""", memo={}, wide={}, loose={})
    rig.replicate()
    rig.deliver(f"""
        update memo set hits = 1;
        update memo set body = body || 'x' where id % 2 = 0;
        update memo set photo = null where id % 3 = 0;
        update memo set id = -id where id % 5 = 0;
        update memo set body = {noise(1_500_000)} where id = 7;
        update wide set {", ".join(f"{name} = id" for name in columns[::2])};
        delete from wide where id % 3 = 0;
        update loose set c1 = id where id < 10;
        delete from loose where id > 25;""", "backlog")
    assert_exact_without_a_load(rig)


@pytest.mark.in_ci("sqlite")
def test_a_truncate_is_part_of_its_transaction_and_that_of_a_partition_copies_the_table(rig):
    rig.define(MANY_ITEMS + """
        create table trip (id int, year int, primary key (id, year)) partition by list (year);
        create table trip_30 partition of trip for values in (2030);
        create table trip_31 partition of trip for values in (2031);
        insert into trip values (1, 2030), (2, 2031);""", item=BY_ZONE, trip={})
    rig.replicate()
    with rig.north.session() as reader, reader.reading():
        assert reader.value("select count(*) from item") == 700
        rig.source.query("insert into item values (701, 'n', 0); truncate item; insert into item values (1, 'n', 5)")
        assert_exact_without_a_load(rig)
        assert reader.value("select count(*) from item") == 700
    rig.source.query("truncate trip_30; insert into trip values (3, 2030)")
    rig.assert_exact()
    assert rig.load_reasons() == {"public.trip": "some of its partitions or children were truncated"}


@kinds("sqlite")
def test_a_constraint_that_would_replace_or_skip_a_row_stops_the_spoke_instead(rig):
    rig.define(ITEM_TABLE, item=BY_ZONE)
    rig.on_targets("create table item (id int primary key on conflict replace, zone text, "
                   "qty int not null on conflict ignore)")
    rig.replicate()
    rig.north.query("insert into item values (50, 'n', 0)")
    rig.source.query("insert into item select g, case when g < 100 then 'n' else 's' end, nullif(g, 150) "
                     "from generate_series(1, 200) g")
    assert "failed (id = 50): SQLSTATE 23505" in rig.wait("n", expect=1).output
    assert "failed (id = 150): SQLSTATE 23502" in rig.wait("s", expect=1).output
    assert (rig.north.query("select * from item"), rig.south.query("select * from item")) == ([(50, "n", 0)], [])


@kinds("mariadb")
def test_a_row_that_the_server_refuses_in_the_middle_of_an_array_is_not_skipped(rig):
    rig.define(MANY_ITEMS, item=BY_ZONE)
    rig.replicate()
    rig.north.query("alter table item add constraint lucky check (qty not in (1300, 2300))")
    for change, cause in (("update item set qty = id + 1000", r"UPDATE .* failed \(id = 300\)"),
                          ("insert into item select g, 'n', g from generate_series(2001, 2700) g",
                           r"INSERT .* failed \(id = 2300\)")):
        rig.source.query(change)
        assert re.search(rf"{cause}: SQLSTATE 23514.*\nhint: fix the target's constraint", rig.wait(expect=1).output)
        rig.command("skip", "n")
        rig.wait(expect=None)
    assert rig.north.query("select count(*), max(qty) from item") == [(700, 700)]


@kinds("mariadb")
@pytest.mark.own_target(max_allowed_packet="1M")
def test_statements_fit_into_a_packet_and_a_larger_row_is_an_error_with_a_fix(rig):
    rig.define("create table memo (id int primary key, body text);"
               "insert into memo select g, repeat('''', 30000) from generate_series(1, 100) g;", memo={})
    rig.replicate()
    rig.source.query("update memo set body = repeat('\\', case id when 1 then 900000 else 30000 end)")
    rig.assert_exact()
    rig.source.query("insert into memo values (0, repeat('x', 1100000))")
    output = rig.wait(expect=1).output
    assert re.search(r"INSERT of public\.memo at \S+ failed \(id = 0\): the values have \d+ bytes", output)
    rig.target_cluster.admin.query(re.search("SET GLOBAL .*", hints_of(output)[0])[0])
    assert_exact_without_a_load(rig)


@kinds("mariadb")
@pytest.mark.slow
@pytest.mark.own_target
def test_rows_are_found_by_an_index_with_few_statements(rig):
    keys = {"by_pair": "g % 2 a, g b", "by_text": "md5(g::text) a, g % 2 b", "by_decimal": "g::numeric(30, 2) a, 1 b",
            "by_time": "timestamp '2030-01-01' + g * interval '1s' a, md5(g::text)::uuid b",
            "by_bytes": "sha256(g::text::bytea) a, date '2030-01-01' + g b"}
    rows = "select {}, 'n' as zone, g as n, 0 as qty from generate_series(1, 20000) g".format
    for table, key in keys.items():
        rig.define(f"create table {table} as {rows(key)}; alter table {table} add primary key (a, b);",
                   **{table: BY_ZONE})
    rig.define(f"create table no_key as {rows('nullif(g, 700) a, md5(g::text) b')};", no_key=BY_ZONE)
    flags = ", ".join(f"false as flag_{n}" for n in range(9))
    rig.define(f"create table flagged as {rows(flags)};", flagged=BY_ZONE)
    rig.replicate()
    # InnoDB would do this by itself within ten seconds. Until then it takes a new table for empty, and scans it.
    rig.north.query(f"analyze table {', '.join(keys)}, no_key, flagged")
    counters = "Handler_read_next", "Handler_read_rnd_next", "Questions", "Com_stmt_prepare"
    before = server_counts(rig, *counters)
    rig.source.query("".join(f"update {table} set qty = 1 where n % 20 = 1; delete from {table} where n % 20 = 2;"
                             for table in keys) +
                     "".join(f"update {table} set qty = 1 where n % 700 = 0; delete from {table} where n % 700 = 1;"
                             for table in ("no_key", "flagged")))
    rig.wait()
    by_index, by_scan, executed, prepared = (end - start for start, end in zip(before, server_counts(rig, *counters)))
    assert by_index + by_scan < 20_000
    assert executed < 500 and prepared < 100
    assert_exact_without_a_load(rig)


@pytest.mark.slow
@pytest.mark.optimised
def test_memory_does_not_grow_with_a_transaction(rig):
    rig.define("create table scan (id int primary key, zone text, image text);", scan=BY_ZONE)
    rig.replicate(ROLES)
    peaks = []
    for first, count in ((0, 100_000), (100_000, 400_000)):
        rig.source.query("insert into scan select g, 'n', repeat(md5(g::text), 9) from generate_series(%s, %s) g;"
                         "update scan set image = upper(image) where id >= %s", first, first + count - 1, first)
        rig.wait(seconds=300)
        peaks.append(peak_memory_bytes(rig.roles["spoke n"].pid))
    print("peak memory in MB:", [peak >> 20 for peak in peaks])
    assert peaks[1] < peaks[0] + (32 << 20)
    assert rig.north.query("select count(*) from scan where image = upper(image)") == [(500_000,)]


@kinds("mariadb")
def test_a_key_of_several_columns_in_another_character_set_finds_its_own_rows(rig):
    # In latin1, Ã© has the bytes that é has in UTF-8.
    for charset in "latin1", "utf16":
        rig.define(f"""create table {charset} (word text, n int, hits int, primary key (word, n));
                       insert into {charset} select word, n, 0
                           from unnest(array['é', 'Ã©']) word, generate_series(1, 20) n;""", **{charset: {}})
        rig.on_targets(f"create table {charset} (word char(9) collate {charset}_bin, n int, hits int, "
                       "primary key (word, n))")
    rig.replicate()
    rig.source.query("delete from latin1 where word = 'é' and n < 10")
    assert_exact_without_a_load(rig)
    rig.north.query("update utf16 set hits = 1")
    rig.command("verify", "--repair")
    rig.assert_exact()
