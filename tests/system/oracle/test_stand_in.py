"""The stand-in and the grammar refuse what Oracle refuses. Otherwise the other tests here would show little."""
import contextlib

import pytest

from support.host import Failure
from support.oracle.odbc import OdbcSession

pytestmark = pytest.mark.xdist_group("oracle")

NOT_ORACLE = [
    "SELECT a FROM t AS x",
    "SELECT a FROM t LIMIT 1",
    "SELECT a::int FROM t",
    "SELECT `a` FROM t",
    "SELECT a FROM t WHERE a IS NOT DISTINCT FROM ?",
    "SELECT a FROM t SELECT b FROM t",
    "SELECT a FROM t;",
    "SELECT 'a FROM t",
    f"SELECT a FROM t WHERE a IN (?{', ?' * 1000})",
    "INSERT INTO t (a) VALUES (?), (?)",
    "INSERT INTO t (a) VALUES (?) ON CONFLICT DO NOTHING",
    "UPDATE t SET a = u.a FROM u",
    "DELETE FROM t WHERE a = ? LIMIT 1",
    "CREATE TABLE IF NOT EXISTS t (a NUMBER)",
    "CREATE TABLE t (a NUMBER NOT NULL DEFAULT 1)",
    "ALTER TABLE t ADD COLUMN a NUMBER",
    "DROP TABLE IF EXISTS t",
    "DROP TABLE t;",
    "DROP INDEX i ON t",
    "RELEASE SAVEPOINT s",
    "ALTER SESSION SET TIME_ZONE TO '+00:00'",
    "",
]


@pytest.fixture
def database(stand_in):
    database = stand_in.create_database("direct")
    yield database
    stand_in.drop_database(database)


def test_the_grammar_rejects_the_sql_of_other_databases(stand_in):
    assert [sql for sql in NOT_ORACLE if not stand_in.grammar.errors(sql)] == []
    assert stand_in.grammar.errors(f"SELECT a FROM t WHERE a IN (?{', ?' * 999})") == []
    assert stand_in.grammar.errors("""SELECT '?', "?" FROM t x WHERE a = ? FETCH FIRST 1 ROWS ONLY""") == []


def test_a_statement_that_only_postgresql_takes_fails_the_test_that_sent_it(stand_in, database):
    with contextlib.closing(OdbcSession(database.dsn)) as session:
        session.script("select 1 from dual limit 1")
    with pytest.raises(Failure, match="limit 1"):
        stand_in.check_grammar()


def test_transactions_names_and_errors_are_as_in_oracle(database):
    refused = {"insert into t (id) values (1)": 1, 'select 1 from "t"': 942, "create index i on t (id)": 1408,
               "create index i on t (note)": 2327, "create index i on t (a, b)": 1450}
    with contextlib.closing(OdbcSession(database.dsn)) as session:
        session.script('create table "T" (id number primary key, note clob, a varchar2(1000 char), b varchar2(3000));'
                       "insert into t (id) values (1)")
        for sql, number in refused.items():
            with pytest.raises(Failure, match=f"ORA-{number:05}"):
                session.script(sql)
            assert database.column("select id from t") == [1] * sql.startswith("create")
        session.script("insert into t (id) values (2)")
    assert database.column("select id from t") == [1]
