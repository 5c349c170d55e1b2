"""Finds the SQL in the source files that can reach Oracle."""
import ast
import re
from pathlib import Path

DRIVER = Path(__file__).parents[3] / "target/sql"
# These talk only to SQLite or MariaDB.
OTHERS = ("dialect/sqlite/", "dialect/mariadb/", "client/sqlite_", "verify/row_diff.")

LITERAL = r'"(?:[^"\\\n]|\\.)*"'
TOKEN = re.compile(rf"/\*.*?\*/|'(?:[^'\\]|\\.)'|#include[^\n]*|(?P<text>{LITERAL}(?:\s*{LITERAL})*)", re.DOTALL)
PLACEHOLDER = re.compile(r"%[-\d.*]*z?[a-z]?|\{\w+\}")
IS_SQL = re.compile(r"\b[A-Z][A-Z_2]+\(|\b(SELECT|INSERT|UPDATE|DELETE|CREATE|ALTER|DROP|RENAME|SAVEPOINT|FROM|WHERE|"
                    r"AND|OR|IN|SET|VALUES|NULL|KEY|UNIQUE|DEFAULT|ORDER|LIMIT|FETCH|ROWS|ROWID|[BC]LOB|BINARY_\w+)\b")
IS_MESSAGE = re.compile(r"\b[a-z]+ [a-z]+ [a-z]+\b")


def _texts(path):
    source = path.read_text()
    if path.suffix == ".sql":
        return [source]
    literals = (re.findall(LITERAL, token["text"]) for token in TOKEN.finditer(source) if token["text"])
    return ["".join(map(ast.literal_eval, parts)) for parts in literals]


def _texts_with_sql():
    paths = [*DRIVER.rglob("*.c"), *DRIVER.rglob("*.sql")]
    return {(text, path.suffix == ".c" and bool(IS_MESSAGE.search(text))) for path in paths
            if not str(path.relative_to(DRIVER)).startswith(OTHERS) for text in _texts(path) if IS_SQL.search(text)}


def sql_texts():
    """Each .sql file, and each string in a .c file that has a word of SQL and is not a message."""
    return [text for text, is_message in _texts_with_sql() if not is_message]


def statements_in_hints():
    """Those that the user is told to run, with a name for each placeholder."""
    hints = (text.partition("on the target: ")[2] for text, is_message in _texts_with_sql() if is_message)
    return [PLACEHOLDER.sub("x", sql) for hint in hints for sql in hint.split("; ") if IS_SQL.match(sql)]


def was_sent(text, statements):
    """Anything may stand for a placeholder of `text`."""
    pattern = re.compile(".*?".join(map(re.escape, PLACEHOLDER.split(text.removesuffix("; ")))), re.DOTALL)
    return any(pattern.search(statement) for statement in statements)
