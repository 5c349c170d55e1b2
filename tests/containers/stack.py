"""deploy/compose under a project name of its own, and the shop in its databases."""
import secrets

from containers.podman import Container
from support.deployment import PROJECT
from support.host import wait_until
from support.programs import attempt, run

FILE = PROJECT / "deploy/compose/compose.yaml"
DATABASES = ["db-hq", "db-eu", "db-us"]
REGIONS = {"db-eu": "europe", "db-us": "americas"}
ROWS = """select c::text from customer c where {0}
          union all select p::text from purchase p left join customer c on c.id = p.customer where {0}
          union all select i::text from item i left join purchase p on p.id = i.purchase
                                               left join customer c on c.id = p.customer where {0}
          union all select p::text from product p order by 1"""
MOVE_ADA = """update customer set region = case region when 'europe' then 'americas' else 'europe' end where id = 1;
              with made as (insert into purchase (customer) values (1) returning id)
              insert into item select id, 2 from made"""


class Stack:
    def __init__(self, program, image, postgres_image):
        """`program` is the command line of a compose."""
        self.project = f"trailhubtest{secrets.token_hex(4)}"
        self.network = f"{self.project}_default"
        self.passwords = {f"{site}_PASSWORD": secrets.token_hex(16) for site in ("HQ", "EU", "US")}
        self._environment = {"TRAILHUB_IMAGE": image, "POSTGRES_IMAGE": postgres_image, **self.passwords}
        self._program = [*program, "-f", FILE, "-p", self.project]
        self._separator = "_" if program[-1] == "podman-compose" else "-"

    def compose(self, *words):
        return run(*self._program, *words, environment=self._environment)

    def __getitem__(self, service):
        return Container(self._separator.join([self.project, service, "1"]))

    def dsn(self, site):
        return f"host=db-{site} dbname=shop user=postgres password={self.passwords[site.upper() + '_PASSWORD']}"

    def _ask(self, database, sql):
        return self[database].attempt("psql", "-At", "-c", sql, self.dsn(database.removeprefix("db-")))

    def query(self, database, sql):
        wait_until(lambda: self._ask(database, "select").returncode == 0, f"{database} is up")
        answer = self._ask(database, sql)
        assert answer.returncode == 0, answer.stderr
        return answer.stdout

    def move_ada(self):
        """To the other spoke, with her purchases and a new one."""
        self.query("db-hq", MOVE_ADA)

    def await_exact_spokes(self):
        for database, region in REGIONS.items():
            expected = self.query("db-hq", ROWS.format(f"region = '{region}'"))
            wait_until(lambda: self._ask(database, ROWS.format("true")).stdout == expected, f"{database} is exact")

    def logs(self):
        names = run("podman", "ps", "--all", "--format={{.Names}}", f"--filter=name=^{self.project}").split()
        return "\n".join(f"--- {name}\n{Container(name).log[-2000:]}" for name in names)

    def close(self):
        self.compose("down", "--volumes")
        attempt("podman", "network", "rm", self.network)  # podman-compose leaves it
