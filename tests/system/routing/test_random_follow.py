"""Seeded trees of tables and transactions on them. The spokes must agree with PostgreSQL's own joins."""
import os
import random

import pytest

from system.kinds import on_each_kind
from system.rig import ROLES
from system.shop import snapshots

TABLES = 7
IDS = 12
ZONE = "(array['n', 's', 'ne', 'x', null])[{} % 5 + 1]"
RULES = ["zone = any(spoke.zones)", "n % 2 = spoke.shard or n > 6", "n <> 3"]


def grow(chance):
    """Each table has earlier ones as anchors. Gives the schema, the settings, and each table's link columns."""
    schema, rules, links = [], {}, {}
    for number in range(TABLES):
        name, earlier = f"t{number}", list(links)
        rule = rules[name] = {"where": chance.choice(RULES)} if number == 0 or chance.random() < 0.3 else {}
        kinds = chance.choice([{"follow"}] * 4 + [{"referenced_by"}] * 2 + [{"follow", "referenced_by"}, set()]) \
            if earlier else set()
        is_keyless = kinds == {"follow"} and number >= TABLES - 2
        links[name] = []
        schema.append(f"create table {name} (id int {'' if is_keyless else 'primary key'}, zone text, n int)")
        if "follow" in kinds:
            parent = chance.choice([each for each in earlier if each != f"t{TABLES - 2}"])
            schema.append(f"alter table {name} add up int")
            links[name].append("up")
            rule |= {"follow": f"public.{parent}", "by": ["up"]}
        if "referenced_by" in kinds:
            referrers = chance.choices(earlier, k=chance.randint(1, 3))
            for place, referrer in enumerate(referrers):
                schema.append(f"alter table {referrer} add to_{name}_{place} int references {name} on update cascade")
                links[referrer].append(f"to_{name}_{place}")
            rule["referenced_by"] = sorted({f"public.{referrer}" for referrer in referrers})
        if not kinds and chance.random() < 0.5:
            rule["old_rows"] = "hub"
    return ";".join(schema), rules, links


def statement(chance, links):
    table, id = chance.choice(list(links)), chance.randrange(IDS)
    values = {"id": id, "zone": ZONE.format(chance.randrange(5)), "n": chance.randrange(9),
              **{column: chance.choice(["null", *range(IDS)]) for column in links[table]}}
    column = chance.choice(list(values))
    return chance.choices([
        f"insert into {table} ({', '.join(values)}) values ({', '.join(map(str, values.values()))}) "
        "on conflict do nothing",
        f"update {table} set {column} = {values[column]} where id % 4 = {id % 4}" if column != "id" else
        f"update {table} set id = {id} where id = {chance.randrange(IDS)} and {id} not in (select id from {table})",
        f"delete from {table} where id = {id}",
        f"truncate {table} cascade",
    ], [50, 45, 8, 0.3])[0]


@on_each_kind
@pytest.mark.parametrize("seed", os.environ.get("TRAILHUB_TEST_SEED", "1 2 3").split())
@pytest.mark.in_ci("1-postgres", "1-sqlite")
def test_random_trees_agree_with_joins(rig, seed):
    def write(transactions):
        """Runs as a replica, so that foreign keys do not refuse any link."""
        rig.source.script("set session_replication_role = replica;" + "".join(
            f"begin; {';'.join(statement(chance, links) for _ in range(chance.choice([1, 2, 8])))}; commit;"
            for _ in range(transactions)))

    chance = random.Random(seed)
    schema, rules, links = grow(chance)
    print(schema, rules)
    rig.define(schema, **rules)
    write(60)
    rig.replicate(ROLES)
    loaded = snapshots(rig)
    for turn in range(8):
        write(25)
        if turn % 4 == 1:
            rig.roles["hub"].kill()
            rig.start_role("hub")
        rig.assert_exact()
    assert snapshots(rig) == loaded
    rig.config["spokes"]["s"]["vars"] |= {"zones": ["x", "n"], "shard": 0}
    rig.reload()
    write(25)
    rig.assert_exact()
    rig.command("verify")
