"""Makes a database behave like one of a managed service. managed.c is the part inside the server."""
import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from support.postgres import Database
from support.programs import preloadable, run

ADMINISTRATOR = "service_admin"


@contextlib.contextmanager
def as_managed_service(database: Database) -> Iterator[str]:
    """Holds for sessions that start from now on. Gives the DSN of the administrator, who owns the database."""
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        headers = run(database.cluster.programs / "pg_config", "--includedir-server").strip()
        Path(directory, "xlocale.h").touch()  # conda-forge's headers include it, and glibc no longer has it
        library = preloadable(Path(__file__).with_suffix(".c"), Path(directory), f"-I{headers}", f"-I{directory}")
        database.set_defaults(session_preload_libraries=library)
        database.cluster.create_user(ADMINISTRATOR)
        database.query(f"alter role {ADMINISTRATOR} replication; grant all on schema public to {ADMINISTRATOR};"
                       f"alter database {database.name} owner to {ADMINISTRATOR}")
        database.close()
        yield database.dsn_as(ADMINISTRATOR)
