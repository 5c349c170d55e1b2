#include "target/sql/dialect/session_dialect.h"

#include <sqlite3.h>

static const char *const SETTINGS[] = {
    /* With NORMAL, a power cut can undo commits that the hub has already purged. */
    "PRAGMA synchronous = FULL",
    /* The source has checked the keys, and sends the changes that a cascade made. */
    "PRAGMA foreign_keys = OFF",
    "PRAGMA cache_size = -32768",
    "PRAGMA wal_autocheckpoint = 4000",
    /* Any limit also makes the last connection empty the write-ahead log when it closes. */
    "PRAGMA journal_size_limit = 33554432",
    NULL,
};

/* An extended code comes before its primary code, which stands for all others of its kind. */
static const NativeError ERRORS[] = {
    {SQLITE_CONSTRAINT_PRIMARYKEY, .sqlstate = "23505"},
    {SQLITE_CONSTRAINT_UNIQUE, .sqlstate = "23505"},
    {SQLITE_CONSTRAINT_ROWID, .sqlstate = "23505"},
    {SQLITE_CONSTRAINT_NOTNULL, .sqlstate = "23502"},
    {SQLITE_CONSTRAINT_CHECK, .sqlstate = "23514"},
    {SQLITE_CONSTRAINT_FOREIGNKEY, .sqlstate = "23503"},
    {SQLITE_CONSTRAINT_TRIGGER, .sqlstate = "P0001"},
    {SQLITE_CONSTRAINT_DATATYPE, .sqlstate = "22000"},
    {SQLITE_CONSTRAINT, .sqlstate = "23000"},
    {SQLITE_MISMATCH, .sqlstate = "22000"},
    {SQLITE_TOOBIG, .sqlstate = "22001"},
    {SQLITE_BUSY, .sqlstate = "55P03",
     .hint = "another connection keeps a write transaction open on this file; end it"},
    {SQLITE_LOCKED, .sqlstate = "55P03"},
    {SQLITE_PROTOCOL, .sqlstate = "55P03"},
    {SQLITE_SCHEMA, .sqlstate = "40001"},
    {SQLITE_INTERRUPT, .sqlstate = "57014"},
    {SQLITE_FULL, .sqlstate = "53100", .hint = "free some space on the disk of the file, or of SQLITE_TMPDIR"},
    {SQLITE_IOERR_SHMSIZE, .sqlstate = "53100", .hint = "free some space on the disk of the file"},
    {SQLITE_NOMEM, .sqlstate = "53200"},
    {SQLITE_READONLY_DBMOVED, .sqlstate = "08006"},
    {SQLITE_IOERR, .sqlstate = "58030", .hint = "check the disk of the file, and this user's quota"},
    {SQLITE_READONLY, .sqlstate = "42501",
     .hint = "let this user write the file, its -wal and -shm files, and their directory"},
    {SQLITE_CANTOPEN, .sqlstate = "42501",
     .hint = "let this user write the file, its -wal and -shm files, and their directory"},
    {SQLITE_PERM, .sqlstate = "42501"},
    {SQLITE_CORRUPT, .sqlstate = "XX001", .hint = "move the file away; the spoke then fills a new one"},
    {SQLITE_NOTADB, .sqlstate = "3D000",
     .hint = "give the path of a SQLite database, or of a file that does not exist"},
    {SQLITE_ERROR_MISSING_COLLSEQ, .sqlstate = "42704",
     .hint = "trailhub does not have the application's own collations; do not use them in a replicated table"},
    {SQLITE_ERROR, .sqlstate = "42P01", .words = "no such table"},
    {SQLITE_ERROR, .sqlstate = "42703", .words = "no such column"},
    {SQLITE_ERROR, .sqlstate = "42703", .words = "has no column named"},
    {SQLITE_ERROR, .sqlstate = "42704", .words = "no such index"},
    {SQLITE_ERROR, .sqlstate = "42883", .words = "no such function",
     .hint = "trailhub does not have the application's own functions; do not use them in a replicated table or its "
             "triggers"},
    {SQLITE_ERROR, .sqlstate = "42701", .words = "duplicate column name"},
    {SQLITE_ERROR, .sqlstate = "42P07", .words = "already exists"},
    {SQLITE_ERROR, .sqlstate = "42P07", .words = "there is already"},
    {SQLITE_ERROR, .sqlstate = "54000", .words = "too many"},
    {SQLITE_ERROR, .sqlstate = "22003", .words = "integer overflow"},
    {SQLITE_ERROR, .sqlstate = "22032", .words = "malformed JSON"},
    {SQLITE_ERROR, .sqlstate = "42601"},
    {0},
};

const SessionDialect SQLITE_SESSION = {
    .oldest_version = {3, 37},
    .settings = SETTINGS,
    .releases_savepoints = true,
    .max_parameters = 32766,
    .max_prepared = 400,
    .max_statement_bytes = 1000000000,
    .max_statement_hint = "SQLite cannot store so large a row; exclude the large column, or shorten its value",
    .errors = ERRORS,
};
