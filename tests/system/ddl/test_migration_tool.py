"""Alembic migrates a source under write load, with one spoke offline throughout."""
import random
import subprocess
import sys
import textwrap

import pytest

from system.bank import repeating
from system.kinds import on_each_kind
from system.rig import BY_ZONE, ROLES

ENVIRONMENT = """
import psycopg2, sqlalchemy
from alembic import context
with sqlalchemy.create_engine("postgresql://", creator=lambda: psycopg2.connect({dsn!r})).connect() as connection:
    context.configure(connection=connection, transaction_per_migration=True)
    context.run_migrations()
"""
REVISION = """
from alembic import op
from sqlalchemy import *
revision, down_revision = {revision!r}, {parent!r}
def upgrade():
{body}
"""
MIGRATIONS = [
    "op.add_column('customer', Column('email', String(40)))",
    """op.add_column('customer', Column('joined', DateTime(True), nullable=False, server_default=func.now()))
       op.create_index('by_joined', 'customer', ['joined'])""",
    """op.execute("lock customer; update customer set email = id || '@example.com'")
       op.alter_column('customer', 'email', nullable=False, server_default='')""",
    "op.alter_column('customer', 'email', new_column_name='address', type_=String(200))",
    """op.create_table('purchase', Column('id', Integer, primary_key=True), Column('zone', Text),
                       Column('customer', Integer, ForeignKey('customer.id', ondelete='cascade')),
                       Column('price', Numeric),
                       Column('stage', Enum('open', 'paid', name='stage'), server_default='open'))
       op.execute('insert into purchase (zone, customer, price) select zone, id, id / 7.0 from customer')""",
    "op.alter_column('purchase', 'price', type_=BigInteger, postgresql_using='price * 100')",
    """with op.get_context().autocommit_block():
           op.execute("alter type stage add value 'sent' before 'paid'")
           op.create_index('by_stage', 'purchase', ['stage'], postgresql_concurrently=True)
       op.execute("update purchase set stage = 'sent' where id % 2 = 0")""",
    "op.add_column('customer', Column('token', Text, server_default=text('gen_random_uuid()')))",
    "op.create_unique_constraint('one_token', 'customer', ['token'])",
    "op.rename_table('purchase', 'sale')",
    """op.drop_constraint('one_token', 'customer')
       op.drop_index('by_joined')
       op.drop_column('customer', 'address')""",
    """op.drop_table('draft')
       op.alter_column('customer', 'id', type_=BigInteger)""",
]
WRITES = ["insert into customer (zone) values ('{zone}')", "update customer set zone = '{zone}' where id = {id}",
          "update customer set visits = visits + 1 where id = {id}", "delete from customer where id = {id}"]


def write_project(directory, dsn):
    (directory / "versions").mkdir()
    (directory / "alembic.ini").write_text("[alembic]\nscript_location = .\n")
    (directory / "env.py").write_text(ENVIRONMENT.format(dsn=dsn))
    for number, body in enumerate(MIGRATIONS):
        (directory / f"versions/m{number}.py").write_text(REVISION.format(
            revision=f"m{number}", parent=f"m{number - 1}" if number else None,
            body=textwrap.indent(textwrap.dedent(" " * 7 + body), "    ")))


@on_each_kind
@pytest.mark.in_ci("postgres")
@pytest.mark.slow
def test_a_dozen_migrations_leave_every_spoke_exact(rig, tmp_path):
    chance = random.Random(1)

    def write(session):
        session.query(chance.choice(WRITES).format(zone=chance.choice("nsx"), id=chance.randint(1, 500)))

    write_project(tmp_path, rig.source.dsn)
    rig.source.script("""create table customer (id serial primary key, zone text, visits int default 0);
                         create table draft (zone text);
                         insert into customer (zone) select (array['n', 's'])[g % 2 + 1]
                           from generate_series(1, 500) g""")
    rig.tables["public.*"] = BY_ZONE
    rig.replicate(ROLES)
    rig.roles["spoke s"].stop()
    with repeating(rig.source, write, pause_seconds=0.002) as writer:
        for goal in ("m3", "m7", "head"):
            writer.wait_for(20)
            subprocess.run([sys.executable, "-m", "alembic", "upgrade", goal], cwd=tmp_path, check=True)
        writer.wait_for(20)
    rig.start_role("spoke s")
    assert rig.source.value("table alembic_version") == "m11"
    rig.wait()
    assert "public.alembic_version" in rig.command("status").stdout
    rig.tables["public.alembic_version"] = {"skip": True}
    rig.assert_exact()
    for target in rig.spokes.values():
        assert target.has_table("sale") and not target.has_table("draft") and not target.has_table("purchase")
