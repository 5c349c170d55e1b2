"""`init`, which writes a first configuration from the source's catalog."""
import os
import re
from urllib.parse import quote

import pytest
import yaml

from support.host import LOOPBACK

FILE = "first.yaml"
HOSTILE = ['a"b', "a'b", "a #b", "a: b", "${HOME}", "a\nb: {}", "a\u2028b: {}", "a\x85\ufeff\ufffe\x1b\\", "*", "Äß 😀 ",
           "select", "\x01" * 63]


def init(rig, *words, dsn=None, expect=0, **environment):
    return rig.start("init", "-c", FILE, "--source", dsn or rig.source.dsn, *words,
                     environment=environment).finish(expect)


def text_of(rig):
    return (rig.directory / FILE).read_text()


def source_in(rig, name="hq"):
    return yaml.safe_load(text_of(rig))["sources"][name]


def edit(rig, *changes):
    """Fills in the spoke's DSN too."""
    text = re.sub(r"# dsn: .*", f"dsn: {rig.north.dsn}", text_of(rig))
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (rig.directory / FILE).write_text(f"{text}hub: {{listen: '{rig.listen}'}}\n")
    rig.environment["HQ_PASSWORD"] = rig.source_cluster.password


def replicate(rig):
    rig.command("prepare", "-c", FILE)
    rig.start("run", "-c", FILE)
    rig.command("wait", "-c", FILE)


def test_the_suggested_rules_work_once_they_are_uncommented(rig):
    rig.source.script("""
        create table customer (id int primary key, country text, tenant_id int);
        create table visit (tenant_id int, at date) partition by list (tenant_id);
        create table visit_any partition of visit default;
        create table "Shelf" (id int primary key, "StoreCode" varchar(5));
        create table product (id int primary key, zone box);
        create view names as select 1;
        create unlogged table scratch ();
        insert into customer values (1, 'Peru', 1), (2, 'Peru', 2);
        insert into visit values (1), (2);
        insert into "Shelf" values (1, 'x'), (2, 'VALUE');""")
    assert "4 tables" in init(rig).stdout
    assert list(source_in(rig)["tables"]) == ['public."Shelf"', "public.customer", "public.product", "public.visit"]
    assert text_of(rig).count("# key:") == 1 and re.search(r"public.visit:\n.*\n *# key:", text_of(rig))
    edit(rig, ("# where:", "where:"), ("# tenant_id:", "tenant_id:"), ("# storecode:", "storecode:"))
    replicate(rig)
    assert rig.north.query('select c.id, v.tenant_id, s.id from customer c, visit v, "Shelf" s') == [(1, 1, 2)]


def test_hostile_names_stay_names(rig):
    tables = ["{0}.{0}".format('"' + name.replace('"', '""') + '"') for name in HOSTILE]
    for table in tables:
        rig.source.query(f'create schema {table[:len(table) // 2]};'
                         f'create table {table} ("site\n" text, "a\nsite" int);'
                         f"insert into {table} values ('x')")
    init(rig)
    assert sorted(source_in(rig)["tables"]) == sorted(tables)
    edit(rig)
    replicate(rig)
    assert [rig.north.value(f"select count(*) from {table}") for table in tables] == [1] * len(tables)


def test_what_cannot_be_replicated_is_left_out_with_the_reason(rig):
    rig.source.query("""
        create table item (id int primary key);
        create table owned (id int primary key);
        alter extension plpgsql add table owned;
        create table "mixed\u2028x: y" (id int) partition by list (id);
        create unlogged table "part\nx: y" partition of "mixed\u2028x: y" default;""")
    assert "left out 2" in init(rig).stdout
    assert "belongs to the extension plpgsql" in text_of(rig) and "is foreign or unlogged" in text_of(rig)
    edit(rig)
    rig.command("prepare", "-c", FILE)
    (rig.directory / FILE).unlink()
    init(rig)
    assert list(source_in(rig)["tables"]) == ["public.item"]


@pytest.mark.parametrize("form", [
    "host={host} port={port} dbname={name} user=secretive password = '{quoted}' sslpassword=hunter2",
    "postgresql://secretive:{encoded}@{host}:{port}/{name}?sslpassword=hunter2",
    "postgres://{host}:{port}/{name}?user=secretive&pass%77ord={encoded}&sslpassword=${{PASSPHRASE}}",
], ids=["keywords", "uri", "parameters"])
def test_a_password_is_replaced_by_a_variable(rig, form):
    password = "hunter2 '@/"
    rig.source_cluster.create_user("secretive")
    rig.source.query("create table item (); alter user secretive superuser password %s", password)
    dsn = form.format(host=LOOPBACK, port=rig.source_cluster.port.number, name=rig.source.name,
                      quoted=password.replace("'", "\\'"), encoded=quote(password, safe=""))
    output = init(rig, "1st-shop", dsn=dsn, PASSPHRASE="hunter2").output
    assert "hunter2" not in text_of(rig) + output
    assert "export _1ST_SHOP_PASSWORD" in output and "export _1ST_SHOP_SSLPASSWORD" in output
    rig.start("check", "-c", FILE, environment={"_1ST_SHOP_PASSWORD": password, "_1ST_SHOP_SSLPASSWORD": ""}).finish()


def test_a_dsn_keeps_its_meaning_and_gains_no_password(rig):
    rig.source.query("create table item ()")
    password = rig.source_cluster.password
    odd = r"application_name='a: #\'\\ $${x}'"
    output = init(rig, dsn=rig.source.dsn.replace(f"password={password}", odd), PGPASSWORD=password).output
    assert "PGPASSWORD" in output and password not in text_of(rig)
    assert odd in source_in(rig)["dsn"] and "password" not in source_in(rig)["dsn"]


def test_a_failure_leaves_no_file_and_changes_none(rig):
    path = rig.directory / FILE
    assert "has no tables" in init(rig, expect=1).stderr
    rig.source.query("create table item ()")
    assert "hunter2" not in init(rig, dsn=rig.source.dsn + "hunter2", expect=1).stderr
    assert "hunter2" not in init(rig, dsn="hunter2", expect=2).stderr
    assert "not a valid name" in init(rig, "a b", expect=2).stderr
    assert "--source" in rig.command("init", "-c", FILE, expect=2).stderr
    full = rig.start("init", "-c", FILE, "--source", rig.source.dsn,
                     launcher=("env", "--ignore-signal=XFSZ", "prlimit", "--fsize=500")).finish(1)
    assert f"cannot write {FILE}" in full.stderr
    assert list(rig.directory.glob(f"{FILE}*")) == []

    path.symlink_to("elsewhere")
    assert "does not overwrite" in init(rig, expect=2).stderr
    assert not os.path.exists(path)
    path.write_text("mine")
    init(rig, expect=2)
    assert text_of(rig) == "mine"
