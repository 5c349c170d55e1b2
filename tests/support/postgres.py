"""Throwaway PostgreSQL clusters on loopback, and the databases in them."""
import os
import re
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg2
import psycopg2.extensions

from support.database import AnyDatabase, Row
from support.host import LOOPBACK, Failure, Port, cpu_seconds, wait_until

# PostgreSQL refuses to run as root.
SERVER_USER = "postgres" if os.geteuid() == 0 else None

# Our own sessions print a value one way, whatever a database's defaults are.
SESSION_OPTIONS = ("-c DateStyle=ISO -c IntervalStyle=postgres -c TimeZone=UTC -c extra_float_digits=3 "
                   "-c bytea_output=hex -c array_nulls=on -c standard_conforming_strings=on -c xmloption=content "
                   "-c search_path=public -c statement_timeout=0 -c idle_in_transaction_session_timeout=0")


def memory_if_ample() -> str | None:
    """/dev/shm if it is large. Each test creates and drops three databases, which is faster in memory."""
    return "/dev/shm" if os.path.isdir("/dev/shm") and shutil.disk_usage("/dev/shm").free > 16 << 30 else None


def source_programs() -> Path:
    """The directory of a server's programs: $PG_BIN, or that of the newest server that Debian has installed."""
    if os.environ.get("PG_BIN"):
        return Path(os.environ["PG_BIN"]).absolute()
    servers = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), key=lambda path: float(path.parts[-3]))
    if not servers:
        raise Failure("found no PostgreSQL server: install one, or set PG_BIN to the directory that holds initdb")
    return servers[-1].parent


def target_programs() -> Path:
    return Path(os.environ.get("TARGET_PG_BIN") or source_programs()).absolute()


def program(name: str) -> str:
    return str(source_programs() / name)


def _run(path: Path, *arguments: str, user: str | None = None, script: str = "") -> str:
    done = subprocess.run([path, *arguments], user=user, cwd="/", input=script, text=True,
                          capture_output=True, env={**os.environ, "PGOPTIONS": SESSION_OPTIONS})
    if done.returncode != 0:
        raise Failure(f"{path.name} exited {done.returncode}: {done.stderr.strip()}")
    return done.stdout


class Database(AnyDatabase):
    kind = "postgres"

    def __init__(self, cluster: "Cluster", name: str, plain_dsn: str | None = None) -> None:
        """With `plain_dsn`, queries connect by that, and take the settings as they find them."""
        self.cluster = cluster
        self.name = name
        self._plain_dsn = plain_dsn
        self._connection: psycopg2.extensions.connection | None = None

    @property
    def dsn(self) -> str:
        return self.dsn_at(self.cluster.port)

    def dsn_at(self, port: Port, user: str = "postgres", host: str = LOOPBACK) -> str:
        return f"host={host} port={port.number} dbname={self.name} user={user} password={self.cluster.password}"

    def dsn_as(self, user: str) -> str:
        return self.dsn_at(self.cluster.port, user)

    def query(self, sql: str, *parameters: object) -> list[Row]:
        if self._connection is None:
            self._connection = (psycopg2.connect(self._plain_dsn) if self._plain_dsn else
                                psycopg2.connect(self.dsn, options=SESSION_OPTIONS, client_encoding="UTF8"))
            self._connection.autocommit = True
        with self._connection.cursor() as cursor:
            cursor.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description is not None else []

    def script(self, text: str) -> str:
        """Feeds `text` to psql, which stops at the first error, and returns what psql prints."""
        return _run(self.cluster.programs / "psql", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1", self.dsn,
                    script=text)

    def has_table(self, table: str) -> bool:
        return bool(self.value("select to_regclass(%s) is not null", table))

    def set_defaults(self, **settings: object) -> None:
        """Changes the settings with which new sessions start."""
        for name, value in settings.items():
            self.query(f"alter database {self.name} set {name} = %s", str(value))

    def _another(self) -> "Database":
        return Database(self.cluster, self.name)

    def close(self) -> None:
        if self._connection is not None:
            self._connection.close()
            self._connection = None


def _server_directory(parent: str | None) -> Path:
    directory = Path(tempfile.mkdtemp(prefix="trailhub-postgres-", dir=parent))
    if SERVER_USER:
        shutil.chown(directory, SERVER_USER)
    return directory


def _initdb(programs: Path, data: Path, password: str) -> None:
    password_file = data.with_name("password")
    password_file.write_text(password)
    if SERVER_USER:
        shutil.chown(password_file, SERVER_USER)
    # The password keeps this machine's other users out; md5, unlike SCRAM, adds nothing to a connection's cost.
    _run(programs / "initdb", "--no-sync", "--auth=md5", f"--pwfile={password_file}", "--username=postgres",
         "--encoding=UTF8", "--locale=C", str(data), user=SERVER_USER)


def _has_checksums(programs: Path, data: Path) -> bool:
    return re.search(r"checksum version: +0", _run(programs / "pg_controldata", str(data), user=SERVER_USER)) is None


class Template:
    """The files of a new cluster, which are much faster to copy than to make. Its copies share a system identifier."""

    def __init__(self, programs: Path, parent: str | None) -> None:
        self.programs = programs
        self.password = secrets.token_hex(8)
        self.data = _server_directory(parent) / "data"
        _initdb(programs, self.data, self.password)

    def close(self) -> None:
        shutil.rmtree(self.data.parent)


class Cluster:
    """A running server in a temporary directory, which close() removes."""

    def __init__(self, like: "Path | Template | Cluster | None" = None, parent: str | None = None, /,
                 **settings: object) -> None:
        """`like` is the directory of its programs, a template to copy, or another cluster whose standby it is."""
        origin = like if isinstance(like, (Template, Cluster)) else None
        self.programs: Path = like.programs if isinstance(like, (Template, Cluster)) else like or source_programs()
        self.port = Port()
        self.password: str = origin.password if origin else secrets.token_hex(8)
        self._directory = _server_directory(parent)
        self.data = self._directory / "data"
        self.log_path = self._directory / "log"
        self.admin = Database(self, "postgres")
        self.databases: list[Database] = []
        try:
            self._initialise(origin, {"listen_addresses": LOOPBACK, "port": self.port.number,
                                      "unix_socket_directories": "", "wal_level": "logical",
                                      "log_line_prefix": "%m [%p] %d ", **settings})
            self.start()
        except BaseException:
            self.close()
            raise

    def _initialise(self, origin: "Template | Cluster | None", settings: dict[str, object]) -> None:
        if isinstance(origin, Cluster):
            _run(self.programs / "pg_basebackup", "--no-sync", "--checkpoint=fast", "--write-recovery-conf",
                 "--create-slot", "--slot=standby", f"--dbname={origin.admin.dsn}", f"--pgdata={self.data}",
                 user=SERVER_USER)
        elif origin:
            subprocess.run(["cp", "--archive", origin.data, self.data], check=True)
        else:
            _initdb(self.programs, self.data, self.password)
        with open(self.data / "postgresql.conf", "a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def _control(self, *arguments: str) -> None:
        _run(self.programs / "pg_ctl", "--wait", f"--pgdata={self.data}", f"--log={self.log_path}", *arguments,
             user=SERVER_USER)

    @property
    def version(self) -> int:
        """The major version."""
        return int((self.data / "PG_VERSION").read_text())

    def start(self) -> None:
        try:
            self._control("start")
        except Failure as failure:
            raise Failure(f"{failure}\n{self.log_path.read_text()}") from None

    def admit(self, network: str) -> None:
        """Also accepts clients from that network, if `listen_addresses` allows it."""
        with open(self.data / "pg_hba.conf", "a") as file:
            file.write(f"host all all {network} md5\n")
        self.admin.query("select pg_reload_conf()")

    def stop(self, mode: str = "fast") -> None:
        for database in (self.admin, *self.databases):
            database.close()
        self._control("stop", f"--mode={mode}")

    def follow(self, primary: "Cluster") -> None:
        """Starts a primary that was stopped as a standby of the server that has taken over."""
        with open(self.data / "postgresql.auto.conf", "a") as file:
            file.write(f"primary_conninfo = '{primary.admin.dsn}'\n")
        (self.data / "standby.signal").touch()
        self.start()

    def back_up(self) -> None:
        """Copies the files of a server that is stopped."""
        subprocess.run(["cp", "--archive", self.data, self._directory / "backup"], check=True)

    def restore(self) -> None:
        shutil.rmtree(self.data)
        (self._directory / "backup").rename(self.data)

    def upgrade(self, programs: Path) -> None:
        """Stops the server, runs pg_upgrade with `programs`, and starts the result on the same port."""
        if self._is_running():
            self.stop()
        old = self.data.rename(self._directory / "old")
        _initdb(programs, self.data, self.password)
        # pg_upgrade needs equal settings, and initdb turns checksums on from PostgreSQL 18.
        if _has_checksums(programs, self.data) and not _has_checksums(self.programs, old):
            _run(programs / "pg_checksums", "--disable", "--no-sync", str(self.data), user=SERVER_USER)
        shutil.copyfile(old / "postgresql.conf", self.data / "postgresql.conf")
        port = str(self.port.number)
        done = subprocess.run([programs / "pg_upgrade", "--no-sync", "--link", "--username=postgres",
                               "-b", self.programs, "-d", old, "-D", self.data, "-p", port, "-P", port],
                              user=SERVER_USER, cwd=self._directory, text=True, capture_output=True,
                              env={**os.environ, "PGPASSWORD": self.password})
        if done.returncode != 0:
            restores = "".join(log.read_text()[-1500:] for log in self.data.glob("**/pg_upgrade_dump_*.log")
                               if "error:" in log.read_text())
            raise Failure(f"pg_upgrade exited {done.returncode}: {done.stdout[-700:]}{restores}")
        shutil.rmtree(old)
        self.programs = programs
        self.start()

    def crash(self) -> None:
        self.stop("immediate")

    def cpu_seconds(self) -> float:
        return cpu_seconds(int((self.data / "postmaster.pid").read_text().split()[0]))

    def create_database(self, name: str, options: str = "") -> Database:
        # Copying the files takes a third less time than writing them to the WAL, which is the default since 15.
        self.admin.query(f"create database {name} {options} {'strategy file_copy' * (self.version >= 15)}")
        self.databases.append(Database(self, name))
        return self.databases[-1]

    def create_user(self, name: str) -> None:
        """With no rights. It replaces one of that name, whose databases must be gone."""
        if self.admin.query("select 1 from pg_roles where rolname = %s", name):
            self.admin.query(f"drop owned by {name}; drop role {name}")
        self.admin.query(f"create user {name} password %s", self.password)

    def drop_database(self, database: Database) -> None:
        """Drops it with its slots, whoever is connected."""
        database.close()
        self.databases.remove(database)
        if not self._is_running():
            return
        wait_until(lambda: not self.admin.query("select pg_terminate_backend(pid) from pg_stat_activity "
                                                "where datname = %s", database.name), "the database is unused")
        self.admin.query(f"drop database {database.name} with (force)")

    def _is_running(self) -> bool:
        return (self.data / "postmaster.pid").exists()

    def close(self) -> None:
        if self._is_running():
            self.crash()
        shutil.rmtree(self._directory)
        self.port.close()
