"""Checks of the installed package. It runs the commands of docs/how-to/deploy-with-systemd.md."""
from pathlib import Path

from install.machine import Machine
from install.roots import inside
from support.docs import examples
from support.feed_records import Column, Table, lines, spell
from support.host import Failure, wait_until

GUIDE = "docs/how-to/deploy-with-systemd.md"
INSTALL, ONE_HOST, ON_HUB, ON_SOURCE, AT_SITE, ON_HUB_AGAIN, ON_SQLITE, ON_MARIADB, ADD_FEED = examples(GUIDE, "sh")
HUB_FILE, FEED_SOURCE = examples(GUIDE, "yaml")
TARGET_GRANTS = examples("docs/how-to/grant-rights.md", "sql", after="### Tables that the spoke creates")[0]
UNITS = " ".join(f"trailhub{role}.service" for role in ("", "-hub", "-ingest@erp", "-capture@hq", "-spoke@eu"))
PRICE = Table("ERP", "PRICE", [Column("ID", "NUMBER(9)")], key=["ID"])
SHOP = """
create table customer (id int primary key, country text);
create table product (id int primary key, name text);
insert into customer select n, (array['France', 'Germany', 'Peru'])[n % 3 + 1] from generate_series(1, 3000) n;
insert into product values (1, 'anvil');
"""
TILL = "/var/lib/trailhub-sqlite/till.db"
# The commands that run a query at the site, and print its rows.
READERS = {"till": f"cd /; runuser -u pos -- sqlite3 -cmd '.timeout 10000' {TILL}", "store": "mariadb -BN shop -e"}
FILL_IN_STARTER = ("sed -i -e 's/# dsn: .*/dsn: host=eu.example.com dbname=shop user=trailhub password=secret/' "
                   "-e 's/# where: .*/where: country = ANY(spoke.country)/' "
                   "-e 's/# country: .*/country: [France, Germany]/'")


def expect(condition: object, what: str) -> None:
    if not condition:
        raise Failure(f"it is not so that {what}")
    print(f"ok: {what}", flush=True)


class InstallTest:
    def __init__(self, source: Machine, hub: Machine, site: Machine) -> None:
        self._source, self._hub, self._site = source, hub, site
        self._roles = {"trailhub-capture@hq": source, "trailhub-hub": hub, "trailhub-spoke@eu": site}
        self._prices = 0
        self._other_spokes: list[str] = []
        for machine, user in ((source, "replicator superuser"), (site, "trailhub")):
            machine.sql(f"create user {user} password 'secret'; alter system set wal_level = logical;"
                        "alter system set listen_addresses = '*'", "postgres")
            machine.run("echo 'host all all samenet scram-sha-256' >> /etc/postgresql/*/main/pg_hba.conf\n"
                        "systemctl restart 'postgresql@*'")

    def _new_databases(self) -> None:
        for machine in (self._source, self._site):
            wait_until(lambda: not machine.sql("select 1 from pg_replication_slots where active", "postgres"),
                       "the slot is idle")
            machine.sql("drop database if exists shop with (force); create database shop", "postgres")
        self._source.sql(SHOP)
        self._site.sql(TARGET_GRANTS)

    def _expect_exact(self, when: str) -> None:
        rows = "select * from customer {} order by id; select * from product order by id"
        wanted = self._source.sql(rows.format("where country in ('France', 'Germany')"))
        expect(wanted and self._site.sql(rows.format("")) == wanted, f"the site has its {len(wanted)} rows {when}")
        for spoke in self._other_spokes:
            found = self._site.run(f"{READERS[spoke]} '{rows.format('')}'")
            expect(found.replace("\t", "|").splitlines() == wanted, f"spoke {spoke} has them too")

    def _expect_moves(self, when: str) -> None:
        self._source.sql("update customer set country = case country when 'Peru' then 'France' else 'Peru' end "
                         "where random() < 0.2")
        if self._prices:
            self._add_price()
        self._hub.run(ON_HUB_AGAIN)
        self._expect_exact(when)
        if self._prices:
            expect(self._site.sql("select count(*) from erp.price") == [str(self._prices)],
                   f"the site has the feed's {self._prices} rows {when}")

    def _add_price(self) -> None:
        """In a new file, which only its group can read."""
        self._prices += 1
        records = lines(spell("goldengate", [[PRICE.insert({"ID": self._prices})]], self._prices))
        self._hub.run(f"umask 027; cat > /srv/feed/{self._prices:04}.json <<'END'\n{records}END")

    def without_systemd(self, bare: Path) -> None:
        self._new_databases()
        inside(bare, "export HQ_PASSWORD=secret\n"
                     "trailhub init --source 'host=db.example.com dbname=shop user=replicator password=secret'\n"
                     f"{FILL_IN_STARTER} trailhub.yaml\n"
                     "trailhub prepare; trailhub run & trailhub wait --timeout 60; kill $!; wait $!")
        self._expect_exact("from a bare root")

    def one_host(self) -> None:
        self._new_databases()
        self._hub.run(INSTALL)
        expect(self._hub.run(f"systemd-analyze verify --man=no {UNITS} 2>&1") == "", "systemd-analyze verify is clean")
        self._hub.run("systemctl start trailhub || true")
        expect((self._hub.unit("trailhub", "ActiveState"), self._hub.unit("trailhub", "ExecMainStatus")) ==
               ("failed", "2"), "a unit without a configuration stays down")
        self._hub.set_editor(f'{FILL_IN_STARTER} "$1"')
        self._hub.run(ONE_HOST)
        self._expect_moves("from one host")
        self._hub.run("runuser -u trailhub -- test -r /etc/trailhub/trailhub.yaml -a ! -r /etc/trailhub/env/run")
        self._purge(self._hub, "trailhub")
        self._hub.run("rm -r /etc/trailhub /var/lib/trailhub")

    def remote_sites(self) -> None:
        self._new_databases()
        for machine in self._roles.values():
            machine.run(INSTALL)
        self._hub.set_editor(f"cat > \"$1\" <<'END'\n{HUB_FILE}END")
        capture_token, spoke_token = self._hub.run(ON_HUB).splitlines()[-2:]
        self._source.run(ON_SOURCE.replace("TOKEN", capture_token))
        self._site.run(AT_SITE.replace("TOKEN", spoke_token))
        self._expect_moves("through a hub of its own")
        for unit, machine in self._roles.items():
            expect(machine.run("find /var/lib/trailhub ! -user trailhub") == "" and
                   machine.unit(unit, "NRestarts") == "0", f"{unit} owns its files, and has not had to restart")

    def feed(self) -> None:
        self._source.sql("create database erp", "postgres")
        self._source.sql("create schema erp; create table erp.price (id int primary key)", "erp")
        self._hub.run("groupadd oinstall; install -d -m 2750 -g oinstall /srv/feed")
        self._add_price()
        both_sources = HUB_FILE.replace("sources:\n", FEED_SOURCE)
        self._hub.set_editor(f"cat > \"$1\" <<'END'\n{both_sources}END")
        self._hub.run(ADD_FEED)
        self._roles |= {"trailhub-ingest@erp": self._hub, "trailhub-capture@erp": self._hub}
        self._expect_moves("with an ingest")

    def other_targets(self) -> None:
        self._site.run("useradd pos; useradd stranger")
        for spoke, steps in (("till", ON_SQLITE), ("store", ON_MARIADB)):
            token = self._hub.run(f"cd /etc/trailhub; echo '  {spoke}: {{vars: {{countries: [France, Germany]}}}}' "
                                  f">> trailhub.yaml; HQ_PASSWORD=secret ERP_PASSWORD=secret trailhub reload; "
                                  f"trailhub certs token spoke {spoke}").splitlines()[-1]
            self._site.run(steps.replace("TOKEN", token))
            self._roles[f"trailhub-spoke@{spoke}"] = self._site
            self._other_spokes.append(spoke)
        self._expect_moves("beside spokes on SQLite and MariaDB")
        self._hub.run("cd /etc/trailhub; trailhub verify")
        expect(self._site.run(f"runuser -u pos -- test -w {TILL} || runuser -u stranger -- test -r {TILL} || echo no"),
               "the application cannot write to the SQLite file, and other users cannot read it")
        self._site.run("systemctl stop trailhub-spoke@till")
        self._expect_exact("while the spoke on SQLite is down")
        self._site.run("systemctl start trailhub-spoke@till")

    def upgrade_and_restarts(self) -> None:
        for unit, machine in self._roles.items():
            before = machine.unit(unit, "MainPID")
            machine.run("dpkg --install trailhub_*.deb")
            expect(machine.unit(unit, "MainPID") not in (before, "0") and
                   machine.unit("trailhub", "ActiveState") == "inactive",
                   f"an upgrade restarts {unit}, and starts no other")
        self._expect_moves("after an upgrade")
        for unit, machine in self._roles.items():
            machine.run(f"systemctl kill --signal=KILL {unit}")
        self._expect_moves("after every role was killed")
        for machine in (self._source, self._hub, self._site):
            machine.reboot()
        self._expect_moves("after every host has rebooted")
        self._hub.run("rm -r /etc/systemd/system/trailhub-ingest@erp.service.d")
        for machine in (self._source, self._hub, self._site):
            self._purge(machine, *(unit for unit, host in self._roles.items() if host is machine))
        expect(self._site.run(f"{READERS['till']} 'select name from product'") == "anvil\n",
               "a purge keeps the SQLite file")

    @staticmethod
    def _purge(machine: Machine, *units: str) -> None:
        keys = "find /var/lib/trailhub/certs /etc/trailhub -type f | sort | xargs sha256sum"
        before = machine.run(keys)
        said = machine.run("apt-get purge -y trailhub")
        expect(all(machine.unit(unit, "MainPID") == "0" for unit in units) and
               machine.run("find /etc/systemd -name 'trailhub*'") == "" and
               machine.run(keys) == before and "kept /var/lib/trailhub" in said,
               f"a purge stops {', '.join(units)}, keeps its keys and says so")
