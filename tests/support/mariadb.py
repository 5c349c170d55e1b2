"""Throwaway MariaDB and MySQL servers on loopback, and the databases in them."""
import contextlib
import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pymysql

from support.host import LOOPBACK, Failure, Port, cpu_seconds, wait_until
from support.programs import run
from support.sql_databases import SqlDatabase, SqlServer

Settings = dict[str, object]

USER = "tester"
SMALL: Settings = {"innodb_buffer_pool_size": "128M", "innodb_doublewrite": "off", "innodb_flush_method": "fsync",
                   "innodb_use_native_aio": "off", "performance_schema": "off", "skip_name_resolve": "on"}
# These would truncate, shift or garble the values of a session that relies on the server's defaults.
CARELESS: Settings = {"sql_mode": "", "default_time_zone": "+05:30", "character_set_server": "latin1"}
OWN_SESSION = ("set time_zone = '+00:00', "
               "sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES,PIPES_AS_CONCAT,STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO'")


class MariadbDatabase(SqlDatabase):
    cluster: "MariadbServer"
    begin_reading = "start transaction with consistent snapshot"

    def __init__(self, cluster: "MariadbServer", name: str) -> None:
        super().__init__(cluster, name)
        self.kind = cluster.kind

    @property
    def dsn(self) -> str:
        return self.dsn_at(self.cluster.port)

    def dsn_at(self, port: Port, user: str = USER, password: str | None = None) -> str:
        return (f"odbc:Driver={{{self.cluster.driver}}};Server={LOOPBACK};Port={port.number};Database={self.name};"
                f"User={user};Password={self.cluster.password if password is None else password}")

    def _connect(self) -> Any:
        return pymysql.connect(host=LOOPBACK, port=self.cluster.port.number, user=USER, password=self.cluster.password,
                               database=self.name, charset="utf8mb4", autocommit=True, init_command=OWN_SESSION,
                               max_allowed_packet=1 << 30)

    def table_names(self) -> list[str]:
        return sorted(self.column("show tables"))

    def column_names(self, table: str) -> list[str]:
        return self.column(f"show columns from {self.quote(table)}")

    def is_filling(self) -> bool:
        with self.session() as session, contextlib.suppress(pymysql.ProgrammingError):  # a table has been renamed
            session.query("set session transaction isolation level read uncommitted")
            return any(session.query(f"select 1 from {self.quote(table)} limit 1 offset 2000")
                       for table in session.table_names())
        return False


class MariadbServer(SqlServer):
    """Debian's server, running in a temporary directory. `settings` are its options, such as max_allowed_packet."""
    kind = "mariadb"
    driver = "MariaDB Unicode"
    _SETTINGS: Settings = {"innodb_log_file_size": "32M", "key_buffer_size": "1M", "aria_pagecache_buffer_size": "4M"}

    def __init__(self, parent: str | None = None, /, **settings: object) -> None:
        self.port = Port()
        self.password = secrets.token_hex(8)
        self._directory = Path(tempfile.mkdtemp(prefix=f"trailhub-{self.kind}-", dir=parent))
        self.log_path = self._directory / "log"
        self.admin = MariadbDatabase(self, "mysql")
        self._databases: list[MariadbDatabase] = []
        self._process: subprocess.Popen[bytes] | None = None
        self._settings = settings
        try:
            (self._directory / "init.sql").write_text(
                f"create user if not exists {USER}@'{LOOPBACK}' identified by '{self.password}';\n"
                f"grant all on *.* to {USER}@'{LOOPBACK}' with grant option;\n")
            self._initialise()
            self.start()
        except BaseException:
            self.close()
            raise

    def _program(self) -> str:
        if not (program := shutil.which("mariadbd", path=f"/usr/sbin:{os.environ['PATH']}")):
            raise Failure("found no mariadbd: install mariadb-server")
        return program

    def _options(self, **more: object) -> list[str]:
        settings = SMALL | self._SETTINGS | more | {"datadir": self._directory / "data", "tmpdir": self._directory}
        as_root = ["--user=root"] if os.geteuid() == 0 else []
        return ["--no-defaults", *as_root, *(f"--{name}={value}" for name, value in settings.items())]

    def _initialise(self) -> None:
        # Its root can log in only through the socket, which is in our own directory.
        run("mariadb-install-db", *self._options(), "--skip-test-db")

    def start(self) -> None:
        options = self._options(**CARELESS | self._settings, bind_address=LOOPBACK, port=self.port.number,
                                socket=self._directory / "socket", init_file=self._directory / "init.sql")
        with open(self.log_path, "ab") as log:
            self._process = subprocess.Popen([self._program(), *options], stdin=subprocess.DEVNULL, stdout=log,
                                             stderr=log)
        wait_until(self._answers, f"{self.kind} has started")

    def _answers(self) -> bool:
        if not self._is_running():
            raise Failure(f"{self.kind} did not start:\n{self.log_path.read_text()[-3000:]}")
        try:
            return bool(self.admin.query("select 1"))
        except pymysql.OperationalError:
            return False

    def _is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def _end(self, gently: bool) -> None:
        for database in (self.admin, *self._databases):
            database.close()
        if self._process is not None:
            (self._process.terminate if gently else self._process.kill)()
            self._process.wait()

    def stop(self) -> None:
        self._end(gently=True)

    def crash(self) -> None:
        self._end(gently=False)

    def cpu_seconds(self) -> float:
        assert self._process is not None
        return cpu_seconds(self._process.pid)

    def create_database(self, name: str, options: str = "") -> MariadbDatabase:
        self.admin.query(f"create database {name} {options}")
        self._databases.append(MariadbDatabase(self, name))
        return self._databases[-1]

    def drop_database(self, database: MariadbDatabase) -> None:
        """Drops it, whoever is connected."""
        database.close()
        self._databases.remove(database)
        if not self._is_running():
            return
        for session in self.admin.column("select id from information_schema.processlist where db = %s", database.name):
            with contextlib.suppress(pymysql.OperationalError):  # it has ended by itself
                self.admin.query(f"kill {session}")
        self.admin.query(f"drop database if exists {database.name}")

    def close(self) -> None:
        self.crash()
        shutil.rmtree(self._directory)
        self.port.close()


class MysqlServer(MariadbServer):
    """The server in $MYSQL_BIN. trailhub reaches it through $MYSQL_ODBC_DRIVER, or else through MariaDB's driver."""
    kind = "mysql"
    driver = os.environ.get("MYSQL_ODBC_DRIVER", MariadbServer.driver)
    _SETTINGS = {"innodb_redo_log_capacity": "32M", "mysqlx": "off", "skip_log_bin": "on"}

    def _program(self) -> str:
        return str(Path(os.environ["MYSQL_BIN"]).absolute() / "mysqld")

    def _initialise(self) -> None:
        run(self._program(), *self._options(), "--initialize")
