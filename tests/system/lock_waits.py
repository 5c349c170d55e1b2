"""Checks that no statement of the application waits for trailhub longer than a second."""
from psycopg2.errors import LockNotAvailable

from support.host import wait_until

TRIES = 3


def run_unhindered(database, statements, is_in_the_way=lambda: True):
    """The server times each wait for a lock. A busy machine can keep trailhub from running for that long, so there are
    a few tries, each from a moment when trailhub is in the way."""
    for tries_left in reversed(range(TRIES)):
        wait_until(is_in_the_way, "trailhub is in the way")
        try:
            database.query(f"set local lock_timeout = '1s'; {statements}")
            return
        except LockNotAvailable:
            if not tries_left:
                raise


def sleeps(database):
    """For a statement of trailhub's that the test has made to call pg_sleep()."""
    return lambda: database.query("select 1 from pg_stat_activity "
                                  "where wait_event = 'PgSleep' and datname = current_database()")
