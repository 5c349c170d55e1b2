"""The test setup that the fixture `rig` gives: a deployment with source `hq`, and spokes `n` and `s`."""
import json
import re
import secrets
import shutil

import yaml

from support.deployment import Deployment
from support.host import Port, wait_until
from support.sql_databases import SqlServer
from support.subsets import differences

VARS = {"n": {"zone": "n", "zones": ["n", "ne"], "shard": 0, "low": 0, "high": 999},
        "s": {"zone": "s", "zones": ["s", "ne"], "shard": 1, "low": 1000, "high": 1999}}
BY_ZONE = {"where": "zone = spoke.zone"}
ROLES = ("hub", "capture hq", "spoke n", "spoke s")
ROLES_WITH_STANDBY = ("hub", "standby", *ROLES[1:])

ITEM_TABLE = "create table item (id int primary key, zone text, qty int);"
ITEMS = ITEM_TABLE + "insert into item values (1, 'n', 10), (2, 'n', 20), (3, 's', 30), (4, 's', 40);"

# With no key, a change that is applied twice leaves a row too many.
PINGS = "create table ping (zone text, n int);"

# After compression, the rows of `doc` are about this large.
DOC_BYTES = 1_300_000
DOCS = """create table doc (id int primary key, zone text, body text);
    insert into doc select g, 'n', (select string_agg(md5(g || '.' || k), '') from generate_series(1, 16) k)
    from generate_series(1, 5000) g;"""


class SecondHub:
    """Its file is a copy of the rig's, written before each process starts, unless `keeps_file` is set."""

    def __init__(self, directory):
        self.listen = Port()
        self.http = Port()
        self.data = directory / "data2"
        self.config_path = directory / "second.yaml"
        self.keeps_file = False

    def save(self, config):
        if self.keeps_file:
            return
        own = json.loads(json.dumps(config))
        own["data_dir"] = self.data.name
        own["hub"].update(listen=str(self.listen), http=str(self.http))
        draft = self.config_path.with_suffix(".new")
        draft.write_text(yaml.safe_dump(own, sort_keys=False))
        draft.replace(self.config_path)


class Rig(Deployment):
    def __init__(self, binary, source_cluster, target_cluster):
        super().__init__(binary)
        self.source_cluster = source_cluster
        self.target_cluster = target_cluster
        self.roles = {}
        self.standby = None
        self.is_quick = False
        self._databases = []
        self.source = self.new_database(source_cluster, "hq")
        self.add_source("hq", self.source, {})
        for name, variables in VARS.items():
            self.add_spoke(name, self.new_database(target_cluster, name), variables)
        self.north, self.south = self.spokes.values()

    @property
    def tables(self):
        return self.config["sources"]["hq"]["tables"]

    @property
    def source_version(self):
        return int(self.source.value("show server_version_num")) // 10000

    def replace_source(self, options):
        """With a database that CREATE DATABASE makes under those options."""
        self.source = self.new_database(self.source_cluster, "hq_anew", options)
        self.add_source("hq", self.source, self.tables)

    def replace_target(self, spoke, options="", server=None):
        self.add_spoke(spoke, self.new_database(server or self.target_cluster, f"{spoke}_anew", options), VARS[spoke])
        self.north, self.south = self.spokes["n"], self.spokes["s"]

    def new_database(self, cluster, name, options=""):
        if isinstance(cluster, SqlServer):
            self.environment.update(cluster.environment)
        self._databases.append(cluster.create_database(name, options))
        self._databases[-1].rig = self
        return self._databases[-1]

    def define(self, schema, **tables):
        """Runs `schema` on the source, and adds `tables`, of schema public, to the configuration."""
        self.source.script(schema)
        self.tables.update({f"public.{name}": dict(settings) for name, settings in tables.items()})

    def demote_source_user(self):
        """Makes trailhub connect as an ordinary user, who owns the tables that scripts create from now on."""
        self.source_cluster.create_user("keeper")
        self.source.query(f"alter role keeper replication; alter database {self.source.name} owner to keeper; "
                          "grant all on schema public to keeper;"
                          f"alter role postgres in database {self.source.name} set role = keeper")
        self.config["sources"]["hq"]["dsn"] = self.source.dsn_as("keeper")

    def on_targets(self, script):
        for target in self.spokes.values():
            target.script(script)

    def use_small_segments(self, retain):
        self.config["trail"] = {"segment_size": "64kB", "retain": retain}

    def add_standby(self):
        """Configures a second hub, which is the role "standby" whichever of the two is active."""
        self.standby = SecondHub(self.directory)
        self.config["hub"]["address"] = [str(self.listen), str(self.standby.listen)]

    def _save(self):
        super()._save()
        if self.standby:
            self.standby.save(self.config)

    def active_hub(self, source="hq"):
        """The role "hub" or "standby", as that source's capture has last logged; None before it has chosen."""
        chosen = re.findall(r" makes the hub at (\S+) the active one", self.roles[f"capture {source}"].stderr)
        return ("standby" if chosen[-1] == str(self.standby.listen) else "hub") if chosen else None

    def prepare(self):
        self.start("prepare", program=self.routine_binary() if self.is_quick else None).finish()
        self.start("certs", "init", program=self.routine_binary()).finish()

    def prepare_unseen(self, *spokes):
        """Prepares without these spokes' DSNs, so that `prepare` does not check their targets."""
        dsns = {name: self.config["spokes"][name].pop("dsn") for name in spokes}
        self.prepare()
        for name, dsn in dsns.items():
            self.config["spokes"][name]["dsn"] = dsn

    def start_role(self, *roles, **options):
        for role in roles:
            if role == "standby" and not (self.standby.data / "certs").exists():
                shutil.copytree(self.data / "certs", self.standby.data / "certs")
            words = ("hub", "-c", self.standby.config_path.name) if role == "standby" else role.split()
            self.roles[role] = self.start(*words, **options)

    def replicate(self, roles=("run",)):
        """Prepares, starts the roles and waits for the first load."""
        self.prepare()
        self.start_role(*roles)
        self.wait()

    def reload(self):
        self.command("reload")

    def restart(self, role="run"):
        self.roles[role].stop()
        self.start_role(role)

    def deliver(self, changes, mode):
        """Makes changes while `run` is up ("live"), or while it is down, so that they form one batch ("backlog")."""
        if mode == "backlog":
            self.roles["run"].stop()
        self.source.script(changes)
        if mode == "backlog":
            self.start_role("run")

    def assert_exact(self, *spokes):
        self.wait(*spokes)
        problems = list(differences(self, *spokes))
        assert not problems, "\n".join(problems)

    def copied_tables(self):
        """The tables that capture has read in full, once for each time. A log line names at most five."""
        logs = "".join(process.stderr for process in self.processes)
        listings = re.findall(r" copied \d+ rows? of \d+ tables?: (.*)", logs)
        return [table for listing in listings for table in listing.split(", ")]

    def compared_loads(self, database, table):
        """A line of the log for each load that has compared that target's table, instead of replacing its rows."""
        logs = "".join(process.stderr for process in self.processes)
        return [line for name, target in self.spokes.items() if target is database
                for line in re.findall(rf"spoke {re.escape(name)} compared (?:\S+\.)?{re.escape(table)}: ", logs)]

    def load_reasons(self):
        """From each table that a spoke has copied again to the first reason that it logged."""
        logs = "".join(process.stderr for process in self.processes)
        return dict(reversed(re.findall(r" copies (.*?) again: (.*)", logs)))

    def wait_for_log(self, role, text):
        wait_until(lambda: text in self.roles[role].stderr, f"`{role}` logs {text!r}")

    def wait_for_state(self, kind, name, state):
        wait_until(lambda: getattr(self.status(self.routine_binary()), kind).get(name, {}).get("state") == state,
                   f"{name} is {state}")

    def segments(self, trail):
        """The files of the trail of "capture", the hub's "inbound" one, or a spoke's."""
        pattern = {"capture": "capture/hq/trail", "inbound": "hub/trails/hq/*/inbound"}.get(
            trail, f"hub/trails/hq/*/spokes/{trail}")
        return set(self.data.glob(f"{pattern}/*.trail"))

    def slot_has_passed(self, lsn):
        return self.source.value("select confirmed_flush_lsn >= %s from pg_replication_slots "
                                 "where database = current_database() and not temporary", lsn)

    def close(self):
        super().close()
        if self.standby:
            self.standby.listen.close()
            self.standby.http.close()
        for database in self._databases:
            database.cluster.drop_database(database)


def row_stamps(database, table, condition="true"):
    """Stays the same for as long as those rows are not replaced, on a target of any kind. On PostgreSQL, an update
    changes it too. A load that finds the rows equal does not."""
    if database.kind != "postgres":
        if database.column_name("mark") not in database.column_names(database.table_name("public", table)):
            database.query(f"alter table {table} add mark char(8)")
        database.query(f"update {table} set mark = '{secrets.token_hex(4)}' where mark is null and {condition}")
    stamp = "xmin::text" if database.kind == "postgres" else "mark"
    stamps = database.column(f"select {stamp} from {table} where {condition} order by 1")
    assert stamps
    return stamps


def row_marks(database, table, condition="true"):
    """The same, but any load of the table changes it."""
    rig = getattr(database, "rig", None)
    return row_stamps(database, table, condition) + (rig.compared_loads(database, table) if rig else [])


def row_versions(database, table, condition="true"):
    """Stays the same for as long as those rows are neither changed nor loaded again."""
    assert database.kind == "postgres"
    return row_marks(database, table, condition)


def is_filling(database, table):
    """Whether rows are being written to a table that was empty, or have been."""
    if database.kind == "postgres":
        return database.value("select coalesce(pg_relation_size(to_regclass(%s)), 0) > 0", table)
    return database.is_filling()


def commit_and_locate(database, statement):
    """Commits `statement`, and returns a log position after its changes and before its commit."""
    database.query(f"begin; {statement}")
    lsn = database.value("select pg_current_wal_insert_lsn()")
    database.query("commit")
    return lsn


def noise(characters):
    """SQL for a text of about that length which compression can only halve."""
    return f"(select string_agg(md5(random()::text), '') from generate_series(1, {characters // 32}))"


def footprint(source):
    """Everything on the source that `prepare` may change."""
    return {"slots": source.column("select slot_name from pg_replication_slots where not temporary order by 1"),
            "publications": source.column("select pubname from pg_publication order by 1"),
            "published": source.query("select prpubid, prrelid from pg_publication_rel order by 1, 2"),
            "schemas": source.column("select nspname from pg_namespace order by 1"),
            "identities": source.query("select relname, relreplident from pg_class where relkind = 'r' order by 1, 2")}
