"""Seeded DDL among writes. The spokes end with the source's tables, columns and rows."""
import os
import random
import re
import time

import pytest

from soak.schema import FIRST_TABLE, SCHEMA, Churn
from system.kinds import kinds, on_each_kind
from system.rig import BY_ZONE, ROLES

COLUMNS = f"""select relname, attname, format_type(atttypid, atttypmod) from pg_attribute, pg_class c
               where c.oid = attrelid and relnamespace = '{SCHEMA}'::regnamespace and relkind in ('r', 'p')
                 and not relispartition and attnum > 0 and not attisdropped order by 1, 2"""
OWN_TABLE = re.compile("trailhub_(?!new_|old_).*")  # temporary ones must be gone
# How many transactions, and whether trailhub runs meanwhile.
ROUNDS = [(1, True)] * 8 + [(8, True), (8, False)] * 2


def assert_same_columns(source, target):
    wanted = source.query(COLUMNS)
    if target.kind == "postgres":
        assert target.query(COLUMNS) == wanted
    else:
        assert sorted((table, column) for table in target.table_names() if not OWN_TABLE.fullmatch(table)
                      for column in target.column_names(table)) == \
            sorted((target.table_name(SCHEMA, table), column) for table, column, _ in wanted)


@on_each_kind
@pytest.mark.parametrize("seed", os.environ.get("TRAILHUB_TEST_SEED", "1").split())
@pytest.mark.parametrize("rule, has_trigger", [(BY_ZONE, True), ({}, True), (BY_ZONE, False)],
                         ids=["routed", "whole", "polling"])
@pytest.mark.in_ci("routed-1-postgres", "polling-1-postgres", "routed-1-sqlite", "routed-1-mariadb")
def test_random_ddl_leaves_the_spokes_exact(rig, seed, rule, has_trigger):
    rig.config["sources"]["hq"]["event_trigger"] = has_trigger
    rig.source.script(FIRST_TABLE)
    rig.tables[f"{SCHEMA}.*"] = rule
    rig.replicate()
    churn = Churn(rig.source, f"{seed} {rule} {has_trigger}", spares_identity=not has_trigger)
    try:
        for steps, is_up in ROUNDS:
            if not is_up:
                rig.roles["run"].stop()
            for _ in range(steps):
                churn.step()
            if not is_up:
                rig.start_role("run")
            rig.assert_exact()
            assert_same_columns(rig.source, rig.north)
            churn.journal.append("-- exact")
    finally:
        print(";\n".join(churn.journal))


@kinds("sqlite", "mariadb")
@pytest.mark.parametrize("seed", os.environ.get("TRAILHUB_TEST_SEED", "1").split())
@pytest.mark.slow
def test_random_ddl_and_kills_of_the_spoke_leave_it_exact(rig, seed):
    """On MariaDB, a kill can come between a DDL statement, which commits by itself, and the position."""
    chance = random.Random(seed)
    rig.source.script(FIRST_TABLE)
    rig.tables[f"{SCHEMA}.*"] = BY_ZONE
    rig.replicate(ROLES)
    churn = Churn(rig.source, f"{seed} kills")
    try:
        for _ in range(6):
            for _ in range(8):
                churn.step()
                time.sleep(chance.uniform(0, 0.1))
                assert rig.roles["spoke n"].status is None
                rig.roles["spoke n"].kill()
                rig.start_role("spoke n")
            rig.assert_exact()
            assert_same_columns(rig.source, rig.north)
            churn.journal.append("-- exact")
    finally:
        print(";\n".join(churn.journal))
