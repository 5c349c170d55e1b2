"""DSNs, sessions, locks, lost connections and lost files."""
import os
import signal
import stat
import time
from pathlib import Path

import pytest

from support.host import wait_until
from system.kinds import kinds
from system.rig import BY_ZONE, ITEMS, PINGS, ROLES

# A lock is waited for during 30 seconds, so a stop within this time has not simply outlasted the wait.
STOP_SECONDS = 15


def stop_promptly(process):
    process.signal(signal.SIGTERM)
    process.finish(seconds=STOP_SECONDS)


def seconds_until_keepalives(port):
    """For each connection to that port whose keepalive timer runs."""
    rows = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    timers = [row[5].split(":") for row in rows if row[2].endswith(f":{port.number:04X}") and row[3] == "01"]
    return [int(ticks, 16) / os.sysconf("SC_CLK_TCK") for kind, ticks in timers if kind == "02"]


def waits_for_row(rig):
    status = rig.target_cluster.admin.query("show engine innodb status")[0][2]
    transactions = status.partition("LIST OF TRANSACTIONS")[2]
    return any("LOCK WAIT" in text and f"`{rig.north.name}`.`item`" in text for text in transactions.split("---TRANS"))


@kinds("sqlite")
def test_a_relative_path_starts_at_the_configuration_and_a_deleted_file_is_filled_again(rig):
    rig.define(ITEMS, item=BY_ZONE)
    (rig.directory / "my files").mkdir()
    rig.north.path = rig.directory / "my files" / "till.db"
    rig.config["spokes"]["n"]["dsn"] = "sqlite:${FOLDER}/till.db"
    rig.environment["FOLDER"] = "my files"
    rig.prepare()
    assert not rig.north.path.exists()
    rig.roles["run"] = rig.start("run", "--config", str(rig.config_path),
                                 launcher=["sh", "-c", 'cd / && umask 027 && exec "$@"', "sh"])
    rig.assert_exact()
    assert stat.S_IMODE(rig.north.path.stat().st_mode) == 0o640
    assert rig.north.value("pragma journal_mode") == "wal"

    with rig.north.session() as old_reader:
        assert old_reader.value("select count(*) from item") == 2
        rig.north.close()
        rig.north.path.unlink()
        rig.wait_for_log("run", "till.db was deleted, moved or replaced")
        rig.source.query("insert into item values (5, 'n', 50)")
        wait_until(rig.north.path.exists, "there is a new file")
        rig.assert_exact()
        assert old_reader.value("select count(*) from item") == 2
    assert rig.north.value("pragma integrity_check") == "ok"


def test_a_reader_does_not_delay_the_spoke_and_a_writer_does_not_delay_its_stop(rig, target_kind):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.replicate()
    with rig.north.session() as reader, reader.reading():
        assert reader.value("select sum(qty) from item") == 30
        rig.source.query("update item set qty = qty + 1")
        rig.assert_exact()
        assert reader.value("select sum(qty) from item") == 30

    with rig.north.session() as writer:
        writer.script("begin; update item set qty = qty where id = 1")
        rig.source.query("insert into ping values ('n', 1); update item set qty = 0")
        rig.wait("s")
        if target_kind != "sqlite":
            wait_until(lambda: waits_for_row(rig), "the spoke waits for the lock")
        assert rig.north.value("select count(*) from ping") == 0
        stop_promptly(rig.roles["run"])
        if target_kind != "sqlite":
            wait_until(lambda: not waits_for_row(rig), "the server has ended the statement", STOP_SECONDS)
        rig.start_role("run")
        writer.query("rollback")
    rig.assert_exact()


@pytest.mark.slow
@kinds("sqlite")
def test_two_sources_take_turns_at_one_file(rig):
    rig.define(PINGS, ping=BY_ZONE)
    other = rig.new_database(rig.source_cluster, "other")
    other.script(PINGS.replace("ping", "pong"))
    rig.add_source("other", other, {"public.pong": BY_ZONE})
    rig.replicate()
    for n in range(200):
        rig.source.query("insert into ping select 'n', %s from generate_series(1, 100)", n)
        other.query("insert into pong select 'n', %s from generate_series(1, 100)", n)
    rig.assert_exact()
    assert "will try again" not in rig.roles["run"].stderr


@pytest.mark.slow
@kinds("sqlite")
def test_the_spoke_waits_for_a_reader_that_makes_the_log_too_large(rig):
    rig.define("create table page (id int primary key, zone text, body text)", page=BY_ZONE)
    rig.replicate()
    wal = rig.north.path.with_name(f"{rig.north.path.name}-wal")
    with rig.north.session() as reader, reader.reading():
        assert reader.value("select count(*) from page") == 0
        rig.source.query("insert into page select g, 'n', repeat('x', 1000000) from generate_series(1, 280) g")
        wait_until(lambda: rig.north.value("select count(*) from page") == 280, "the rows have arrived")
        size = wal.stat().st_size
        rig.source.query("delete from page where id > 1")
        rig.wait_for_log("run", "an open transaction keeps it from being emptied")
        assert wal.stat().st_size == size
    rig.assert_exact()
    assert wal.stat().st_size < 64 << 20


@kinds("mariadb")
def test_an_awkward_password_works_and_no_password_is_logged(rig, target_kind):
    rig.define(ITEMS, item=BY_ZONE)
    server, name = rig.target_cluster, rig.north.name
    password = "{se;kret}} =x y'\\é😀;Database=mysql"
    server.admin.query(f"drop user if exists {name}@'127.0.0.1'")
    server.admin.query(f"create user {name}@'127.0.0.1' identified by %s", password)
    server.admin.query(f"grant all on {name}.* to {name}@'127.0.0.1'")
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(server.port, name, "${PW}")
    rig.environment["PW"] = password
    rig.replicate()
    rig.assert_exact()

    # The server quotes the user, who is the same as the wrong password here.
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(server.port, "kret2", "kret2")
    assert "cannot connect: Access denied for user '***'" in rig.command("check").output
    assert not any("kret" in process.output for process in rig.processes)


@kinds("sqlite")
def test_a_dsn_that_cannot_work_is_refused_by_name(rig):
    rig.define(ITEMS, item=BY_ZONE)
    spokes = rig.config["spokes"]
    server = rig.source_cluster
    for name, dsn in {"n": "odbc:Driver={MariaDB ODBC 9 Driver};PWD=sekret",
                      "s": "odbc:DSN=trailhub_has_no_such_source;PWD=sekret",
                      "o": "odbc:Driver=/nowhere/libsqora.so.19.1;PWD=sekret",
                      "p": f"odbc:Driver={{PostgreSQL Unicode}};Server=127.0.0.1;Port={server.port.number};"
                           f"Database=postgres;UID=postgres;PWD={server.password}"}.items():
        spokes[name] = {**spokes["n"], "dsn": dsn}
    output = rig.command("check", expect=2).output
    assert output.count("install the Debian package odbc-mariadb") == 1 and output.count("Oracle Instant Client") == 1
    assert "the ODBC data source that the dsn names does not exist" in output
    assert "PostgreSQL is not supported through ODBC" in output and "sekret" not in output

    spokes["n"] |= {"dsn": rig.north.dsn, "workers": 2}
    assert "`workers: 2` is not supported on a sqlite: or odbc: target" in rig.command("run", expect=2).output
    rig.config["sources"]["hq"]["dsn"] = "sqlite:hq.db"
    assert "a source must be PostgreSQL" in rig.command("run", expect=2).output


@pytest.mark.slow
@kinds("oracle")
def test_a_reload_lets_a_stopped_spoke_store_an_empty_string_as_null(rig):
    rig.define("create table note (id int primary key, zone text, body varchar(9))", note=BY_ZONE)
    rig.replicate()
    rig.source.query("insert into note values (1, 'n', '')")
    rig.wait_for_log("run", "empty_as_null")
    rig.config["spokes"]["n"]["empty_as_null"] = True
    rig.reload()
    rig.wait()
    assert rig.north.value("select count(*) from note where body is null") == 1


@pytest.mark.slow
@kinds("sqlite")
def test_a_remote_spoke_refuses_the_workers_and_skips_the_sequences_that_only_the_hub_knows_of(rig):
    rig.define(ITEMS + "create sequence ticket; select nextval('ticket')", item=BY_ZONE)
    rig.config["sources"]["hq"]["sequences"] = ["public.ticket"]
    rig.prepare()
    rig.config["spokes"]["n"]["workers"] = 2
    rig.start_role("hub", "capture hq", "spoke n")
    rig.wait_for_log("spoke n", "`workers: 2` is not supported")
    del rig.config["spokes"]["n"]["workers"]
    rig.reload()
    rig.assert_exact("n")
    rig.command("resync", "n")
    assert rig.roles["spoke n"].stderr.count("does not copy the sequences of source hq") == 1


@kinds("mariadb")
@pytest.mark.own_target(sql_mode="ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH", default_time_zone="-08:00",
                        character_set_server="latin1", autocommit=0, completion_type="CHAIN",
                        default_storage_engine="MyISAM", transaction_isolation="SERIALIZABLE", lc_messages="de_DE",
                        init_connect="set names latin1, sql_safe_updates = 1, sql_select_limit = 1",
                        max_allowed_packet="1M", innodb_flush_log_at_trx_commit=2)
def test_the_defaults_of_the_server_and_the_dsn_change_nothing_and_a_restart_loses_nothing(rig):
    rig.define(PINGS + """create table note (id int primary key, zone text, body text, at timestamptz, data bytea);
                          insert into note values (0, 'n', 'é😀\\', '2030-01-01 00:00+00', '\\xff00')""",
               note=BY_ZONE, ping=BY_ZONE)
    server, name = rig.target_cluster, rig.north.name
    # A user with all rights would skip init_connect.
    server.admin.script(f"""create user plain@'127.0.0.1' identified by 'secret';
                            grant all on {name}.* to plain@'127.0.0.1'""")
    rig.config["spokes"]["n"]["dsn"] = (rig.north.dsn_at(server.port, "plain", "secret") +
                                        ";Charset=latin1;Option=4194304;Auto_Reconnect=1")
    rig.environment["LC_ALL"] = "C"
    rig.replicate()
    # Values are fetched in pieces, of which the first has 4,096 bytes.
    rig.source.script("""update note set body = body; insert into ping values ('n', 1), ('n', 2);
                         insert into note select g, 'n', repeat('x', g) || '😀', null, decode(repeat('00ff', g), 'hex')
                             from unnest(array[1, 2047, 2048, 2049, 4091, 4092, 4093, 4096, 200000]) g""")
    rig.assert_exact()
    rig.command("verify")
    assert "does not sync its commits" in rig.roles["run"].stderr

    server.stop()
    rig.source.query("insert into ping values ('n', 3)")
    rig.wait_for_log("run", "cannot connect")
    server.start()
    rig.assert_exact()
    assert rig.load_reasons() == {}

    rig.source.query("update note set body = repeat('x', 2000000) where id = 0")
    rig.wait_for_log("run", "hint: SET GLOBAL max_allowed_packet = 1073741824")
    assert "verify --repair" not in rig.roles["run"].stderr, "a repair would bring the same row"
    server.admin.query("SET GLOBAL max_allowed_packet = 1073741824")
    rig.north.close()
    rig.assert_exact()


@pytest.mark.slow
@kinds("mariadb")
def test_a_deadlock_repeats_the_whole_transaction_even_with_an_error_policy(rig):
    rig.define(ITEMS + PINGS, item=BY_ZONE, ping=BY_ZONE)
    rig.config["spokes"]["n"]["on_error"] = "discard"
    rig.replicate()
    rig.north.query("create table ballast (n int primary key)")
    with rig.north.session() as site:
        # InnoDB rolls back the transaction that has written less.
        site.script(f"begin; insert into ballast values {', '.join(f'({n})' for n in range(500))};"
                    "update item set qty = 0 where id = 2")
        rig.source.query("insert into ping values ('n', 1); update item set qty = 11 where id = 1;"
                         "update item set qty = 21 where id = 2")
        wait_until(lambda: waits_for_row(rig), "the spoke waits for the lock")
        site.query("update item set qty = 0 where id = 1")
        rig.wait_for_log("run", "will try again")
        site.query("rollback")
    rig.assert_exact()


@kinds("mariadb")
def test_a_server_that_does_not_answer_does_not_delay_a_stop(rig, proxy_to):
    rig.define(PINGS, ping=BY_ZONE)
    proxy = proxy_to(rig.target_cluster.port)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
    rig.replicate()
    proxy.hold_at(b"424242")
    rig.source.query("insert into ping values ('n', 1); alter table ping add note text;"
                     "insert into ping values ('n', 2, '424242')")
    proxy.wait_until_holding()
    wait_until(lambda: min(seconds_until_keepalives(proxy.port), default=7200) <= 20, "a silence would be noticed")
    stop_promptly(rig.roles["run"])
    proxy.release()
    rig.start_role("run")
    rig.assert_exact()


@pytest.mark.slow
@kinds("mariadb")
def test_both_ends_give_up_a_connection_that_goes_silent_in_a_transaction(rig, proxy_to):
    """The spoke waits for the answer to its commit, and the server holds the locks that the next session needs."""
    rig.define(ITEMS, item=BY_ZONE)
    proxy = proxy_to(rig.target_cluster.port)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
    rig.replicate()
    proxy.hold_at(b"\x03COMMIT")
    rig.source.query("update item set qty = 7")
    proxy.wait_until_holding()
    proxy.go_silent()
    wait_until(lambda: rig.north.value("select sum(qty) from item") == 14, "the spoke has recovered", 120)
    rig.assert_exact()


@pytest.mark.slow
@kinds("mariadb")
def test_the_server_keeps_the_session_of_a_spoke_that_receives_one_transaction_for_over_a_minute(rig, proxy_to):
    rig.define("create table note (id int primary key, zone text, body text)", note=BY_ZONE)
    link = proxy_to(rig.listen)
    rig.config["hub"]["address"] = str(link.port)
    rig.replicate(ROLES)
    link.bytes_per_second = 25_000
    rig.source.query("insert into note select g, 'n', md5(g::text) from generate_series(1, 60000) g")
    started = time.monotonic()
    wait_until(lambda: rig.north.value("select count(*) from note") > 0, "the rows have arrived", 300)
    assert time.monotonic() - started > 60 and "will try again" not in rig.roles["spoke n"].stderr


@pytest.mark.slow
@kinds("mariadb")
def test_a_commit_whose_answer_is_lost_is_not_repeated(rig, proxy_to):
    rig.define(PINGS, ping=BY_ZONE)
    proxy = proxy_to(rig.target_cluster.port)
    rig.config["spokes"]["n"]["dsn"] = rig.north.dsn_at(proxy.port)
    rig.replicate()
    has_rows = False

    def cut_after_the_commit(data):
        nonlocal has_rows
        has_rows |= b"`ping`" in data
        if has_rows and b"COMMIT" in data and proxy.cuts == 0:
            proxy.cut_after(0)
        return data

    proxy.edit_requests = cut_after_the_commit
    rig.source.query("insert into ping values ('n', 1)")
    rig.wait_for_log("run", "the commit of")
    rig.assert_exact()
    assert rig.load_reasons() == {}
