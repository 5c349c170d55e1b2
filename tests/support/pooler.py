"""A throwaway PgBouncer on loopback, in front of every database of a cluster."""
import contextlib
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from support.host import LOOPBACK, Failure, Port, wait_until
from support.postgres import SERVER_USER, Cluster, Database

USERS = ("postgres", "trailhub")


class Pooler:
    def __init__(self, cluster: Cluster, **settings: object) -> None:
        self.cluster = cluster
        self.port = Port()
        self._directory = Path(tempfile.mkdtemp(prefix="trailhub-pooler-"))
        self.log_path = self._directory / "log"
        users = self._directory / "users"
        users.write_text("".join(f'"{user}" "{cluster.password}"\n' for user in USERS))
        settings = {"listen_addr": LOOPBACK, "listen_port": self.port.number, "unix_socket_dir": "",
                    "auth_type": "md5", "auth_file": users, "pool_mode": "transaction", "server_login_retry": 0.1,
                    **settings}
        (self._directory / "settings").write_text(
            f"[databases]\n* = host={LOOPBACK} port={cluster.port.number}\n[pgbouncer]\n" +
            "".join(f"{name} = {value}\n" for name, value in settings.items()))
        if SERVER_USER:
            shutil.chown(self._directory, SERVER_USER)
        self.start()

    def _listens(self) -> bool:
        if self._process.poll() is not None:
            raise Failure(f"pgbouncer exited:\n{self.log_path.read_text()}")
        with socket.socket() as probe:
            return probe.connect_ex((LOOPBACK, self.port.number)) == 0

    def start(self) -> None:
        with open(self.log_path, "ab") as log:
            self._process = subprocess.Popen([shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", "settings"],
                                             cwd=self._directory, user=SERVER_USER, stdout=log, stderr=log)
        wait_until(self._listens, "pgbouncer listens")

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def client(self, database: Database, user: str = "postgres") -> "contextlib.closing[Database]":
        """A session through the pooler, which asks for no settings."""
        return contextlib.closing(Database(self.cluster, database.name, database.dsn_at(self.port, user)))

    def close(self) -> None:
        self.kill()
        shutil.rmtree(self._directory)
        self.port.close()
