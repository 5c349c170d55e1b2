"""The guide to putting a site on another database, with only the server's address replaced."""
import yaml

from support.docs import examples
from system.kinds import kinds
from system.project.test_docs import run_guide

PAGE = "use-another-database.md"


@kinds("mariadb")
def test_the_guide_adds_spokes_on_sqlite_and_mariadb(rig):
    server = rig.target_cluster
    rig.define("""create table customer (id int primary key, country text); create table visit (country text);
                  insert into customer values (1, 'France'), (2, 'Germany'); insert into visit values ('Germany')""",
               **dict.fromkeys(("customer", "visit"), {"where": "country = ANY(spoke.countries)"}))
    for settings in rig.config["spokes"].values():
        settings["vars"] = {"countries": ["Peru"]}
    rig.environment["SHOP_PASSWORD"] = "change me"
    rig.replicate()

    server.admin.script(examples(f"docs/how-to/{PAGE}", "sql")[0].replace("trailhub", "guide"))
    try:
        till, shop, _ = yaml.safe_load(examples(f"docs/how-to/{PAGE}", "yaml")[0])["spokes"].values()
        shop["dsn"] = shop["dsn"].replace("=db;", f"=127.0.0.1;Port={server.port.number};").replace("trailhub", "guide")
        rig.config["spokes"].update(till=till, shop=shop)
        checked, _, _, verified = run_guide(rig, PAGE, 0, 0, 0, 0)
        assert "round trip on spoke shop" in checked and verified.count("equal") == 4
        assert server.admin.column("select id from shop.customer") == [2] and (rig.directory / "till.db").exists()
        rig.stop()
    finally:
        server.admin.script("drop database shop; drop user guide")
