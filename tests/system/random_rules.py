"""Random rules, rows and vars, of every type that rules know and near the edges of each."""
import random

TYPES = """
create type mood as enum ('low', 'high', 'élan');
alter type mood add value 'mid' before 'high';
create domain money_like as numeric(12, 2);
create domain code as char(3);
"""
SMALL = ["-7", "-2", "-1", "0", "1", "2", "3", "10", "32767"]
FRACTIONS = ["0.1", "0.10", "-0.1", "1.0", "1.00", "1.5", "-1.5", "2.5", "-0.0", "10.25", "1e3", "16777217"]
SPECIAL = ["NaN", "Infinity", "-Infinity"]
LONG = ["9007199254740993", "9223372036854775807", "-9223372036854775808"]
SHORT_TEXTS = ["", " ", "a", "a ", "ab", "ab ", "b", "A", "é", "éa", "aé", "a%", "a_b", "a\\", "a\t", "1", "1.0", "€𝄞"]
DAYS = ["2030-01-01", "2029-12-31", "2030-01-02", "2000-02-29", "1999-12-31", "0001-01-01", "0001-12-31 BC",
        "4713-01-01 BC", "12030-01-01", "infinity", "-infinity"]
TIMES = [*DAYS, "2030-01-01 00:00:00.000001", "2029-12-31 23:59:59.5", "2030-01-01 01:00+02", "2029-12-31 23:00-01",
         "1999-12-31 12:00", "0001-12-31 23:59:59.25 BC", "294276-12-31 23:59:59.25"]

# For each kind of values that can be compared: each column's type, and spellings of its values.
KINDS = {
    "number": {
        "i2": ("smallint", SMALL),
        "i4": ("integer", [*SMALL, "16777217", "2147483647"]),
        "i8": ("bigint", [*SMALL, *LONG, "16777216"]),
        "nu": ("numeric", [*SMALL, *FRACTIONS, *SPECIAL, *LONG, "9223372036854775808", "1e30", "-1e-30",
                           "1.50000000000000000000001"]),
        "mo": ("money_like", [*SMALL, *FRACTIONS, "NaN"]),
        "f4": ("real", [*SMALL, *FRACTIONS, *SPECIAL, "1e30"]),
        "f8": ("double precision", [*SMALL, *FRACTIONS, *SPECIAL, *LONG, "0.10000000149011612", "1e30", "5e-324"]),
    },
    "string": {
        "tx": ("text", [*SHORT_TEXTS, "abab", "aab%", "long-prefix-1", "long-prefix-2"]),
        "vc": ("varchar(5)", SHORT_TEXTS),
        "ch": ("char(4)", SHORT_TEXTS),
        "co": ("code", SHORT_TEXTS),
    },
    "time": {
        "da": ("date", [*DAYS, "294277-01-01", "5874897-12-31"]),
        "ts": ("timestamp", TIMES),
        "tz": ("timestamptz", TIMES),
    },
    "uuid": {"uu": ("uuid", ["00000000-0000-0000-0000-000000000000", "A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11",
                             "a0eebc999c0b4ef8bb6d6bb9bd380a11", "{a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a12}",
                             "90eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "ffffffff-ffff-ffff-ffff-ffffffffffff"])},
    "enum": {name: ("mood", ["low", "mid", "high", "élan"]) for name in ("e1", "e2")},
    "boolean": {"bo": ("boolean", ["t", "false", "yes", "0"])},
}
COLUMNS = {name: column for columns in KINDS.values() for name, column in columns.items()}
CASTS = {
    "number": ["bigint", "int", "numeric", "real", "float8", "double precision"],
    "string": ["text", "varchar", "bpchar", "character varying"],
    "time": ["date", "timestamp", "timestamptz", "timestamp with time zone"],
    "uuid": ["uuid"], "enum": ["mood", "public.mood"], "boolean": ["bool"],
}
LITERAL_CASTS = {"number": ["float(24)"], "string": ["char(2)", "char", "varchar(1)"],
                 "time": ["timestamp(0)", "timestamp(0) without time zone"]}
PATTERNS = ["%", "", "a", "a%", "a_", "a___", "_", "__", "%a", "%a%", "%b_", "_%_", "é%", "_a%", "a\\%", "a\\_%",
            "a\\\\", "a!%", "a%%b", "%ab", "ab %", "long-prefix-_", "long-prefix-1%", "€_", "1%"]


def quote(text):
    return "'" + text.replace("'", "''") + "'"


class Generator:
    """Its rules are made only of tests that `runs` accepts, so that none depends on the order of evaluation."""

    def __init__(self, seed, runs):
        self.random = random.Random(seed)
        self.runs = runs

    def pick(self, *choices):
        """One of `choices`, called if it is a function."""
        choice = self.random.choice(choices)
        return choice() if callable(choice) else choice

    def spelling(self, column):
        return self.pick(*COLUMNS[column][1])

    def nullable(self, column):
        return None if self.random.random() < 0.12 else self.spelling(column)

    def row(self):
        return [self.nullable(column) for column in COLUMNS]

    def vars(self):
        variables = {"pattern": self.pick(*PATTERNS), "shard": self.pick(0, 1, 2), "shards": 3}
        for column in COLUMNS:
            variables |= {f"{column}_a": self.nullable(column), f"{column}_b": self.nullable(column),
                          f"{column}_list": [self.nullable(column) for _ in range(self.pick(0, 1, 3, 5))]}
        return variables

    def untyped(self, column):
        return self.pick(f"spoke.{column}_a", f"spoke.{column}_b", lambda: quote(self.spelling(column)))

    def constant(self, kind, column):
        other = self.pick(*KINDS[kind])
        cast = self.pick(*CASTS[kind], *LITERAL_CASTS.get(kind, []))
        choices = [self.untyped(column), self.untyped(column), f"{self.untyped(other)}::{cast}",
                   self.pick(f"{cast} {quote(self.spelling(other))}", f"cast({self.untyped(other)} as {cast})", "null")]
        if kind == "number":
            choices += [self.pick(*SMALL, *FRACTIONS, *LONG), self.pick(*FRACTIONS) + self.pick("", "::dec(10, 1)")]
        return self.pick(*choices)

    def remainder(self):
        divisor = self.pick("2", "3", "-7", "0.25", "1.5", "spoke.shards", "9223372036854775807", "0.000000000000007")
        return f"{self.pick('i2', 'i4', 'i8', 'nu', 'mo')} % {divisor}"

    def value(self, kind, column):
        """Something that reads `column`, or now and then another."""
        other = self.pick(*KINDS[kind])
        choices = [f"coalesce({column}, {self.constant(kind, column)})", f"coalesce({column}, {other})"]
        if not column.startswith("f"):
            choices.append(f"{column}::{self.pick(*CASTS[kind])}")
        if kind == "number":
            choices += [f"- {column}", self.remainder, f"{column}::real"]
        if kind == "string":
            choices += [f"left({column}, {self.pick(-2, -1, 0, 1, 2, 3, 'i2', 'spoke.shard')})"] * 2
        return self.pick(column, lambda: self.pick(*choices))

    def comparand(self, kind, column):
        constant = self.constant(kind, column)
        return self.pick(constant, constant, constant, lambda: self.value(kind, self.pick(*KINDS[kind])))

    def array(self, kind, column):
        other = self.pick(*KINDS[kind])
        literals = ", ".join(quote(self.spelling(other)) for _ in range(3))
        cast = self.pick(*CASTS[kind])
        return self.pick(f"spoke.{column}_list", f"spoke.{column}_list", f"spoke.{other}_list::{cast}[]",
                         f"(array[{literals}])::{cast}[]", f"array[{other}, {self.constant(kind, other)}]",
                         {"string": f"array[{literals}]", "number": "array[0.1, 1, 16777217]"}.get(kind, "'{}'"))

    def comparison(self):
        kind = self.pick(*KINDS, "number", "number", "number", "string", "string", "time", "time")
        column = self.pick(*KINDS[kind])
        left, first, second = self.value(kind, column), self.comparand(kind, column), self.comparand(kind, column)
        operator = self.pick("=", "=", "<>", "<", "<=", ">", ">=")
        maybe = self.pick("", "", "not ")
        return self.pick(f"{left} {operator} {first}", f"{left} {operator} {first}", f"{second} {operator} {left}",
                         f"{left} {maybe}between {self.pick('', 'symmetric ')}{first} and {second}",
                         f"{left} {maybe}in ({first}{self.pick('', ', ' + second, ', ' + second)})",
                         f"{left} {self.pick('= any', '= any', '<> all')}({self.array(kind, column)})",
                         f"{left} is {self.pick('', 'not ')}distinct from {first}")

    def text_test(self):
        column = self.pick(*KINDS["string"])
        text = self.pick(self.value("string", column), column, column, f"{self.pick(*COLUMNS)}::text")
        pattern = self.pick("spoke.pattern", "spoke.pattern", quote(self.pick(*PATTERNS)), self.pick(*KINDS["string"]))
        escape = self.pick("", "", "", " escape '!'", " escape ''", " escape 'é'")
        return self.pick(f"{text} {self.pick('', '', 'not ')}like {pattern}{escape}", f"{text} like {pattern}",
                         f"starts_with({text}, {self.comparand('string', column)})")

    def other_test(self):
        column = self.pick(*(name for name in COLUMNS if not name.startswith("f")))
        return self.pick(f"bucket({column}, {self.pick(3, 'spoke.shards')}) = spoke.shard", f"{column} is null",
                         f"{column}::text = {self.untyped(column)}", "bo", "spoke.bo_a")

    def condition(self, depth):
        while depth == 0:
            test = self.pick(*[self.comparison] * 6, self.text_test, self.text_test, self.other_test)
            if self.runs(test):
                return test
        first, second = self.condition(depth - 1), self.condition(self.random.randrange(depth))
        return self.pick(f"({first}) and ({second})", f"({first}) or ({second})", f"not ({first})",
                         f"({first}) is {self.pick('', 'not ')}{self.pick('true', 'false', 'unknown')}")

    def rule(self):
        return self.condition(self.pick(0, 0, 0, 1, 1, 2))
