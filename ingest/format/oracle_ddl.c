/* Only what is listed here is harmless. The grammar is not checked, because Oracle has run the statement. */
#include "ingest/format/oracle_ddl.h"

#include "ingest/format/oracle_lexer.h"

#define HARMLESS_STATEMENTS                                                                                   \
    "GRANT|REVOKE|COMMENT|ANALYZE|AUDIT|NOAUDIT|ASSOCIATE STATISTICS|DISASSOCIATE STATISTICS|PURGE|"          \
    "ALTER SESSION|ALTER SYSTEM|CREATE USER|ALTER USER|ALTER TABLESPACE|ALTER DATABASE ADD SUPPLEMENTAL LOG|" \
    "CREATE GLOBAL TEMPORARY TABLE|CREATE PRIVATE TEMPORARY TABLE"
#define OBJECT_MODIFIERS                                                                                   \
    "OR REPLACE|EDITIONABLE|NONEDITIONABLE|EDITIONING|FORCE|NO FORCE|NOFORCE|PUBLIC|SHARED|UNIQUE|BITMAP|" \
    "MULTIVALUE|BIGFILE|SMALLFILE|TEMPORARY|UNDO|AND RESOLVE|AND COMPILE|SHARDED|DUPLICATED|IMMUTABLE|BLOCKCHAIN"
#define OBJECTS_WITHOUT_ROWS                                                                                     \
    "INDEX|VIEW|SYNONYM|SEQUENCE|ROLE|PROFILE|DIRECTORY|CONTEXT|LIBRARY|DATABASE LINK|MATERIALIZED VIEW LOG ON|" \
    "RESTORE POINT|AUDIT POLICY"
#define OBJECTS_WITH_CODE "PROCEDURE|FUNCTION|PACKAGE|TRIGGER|TYPE BODY|JAVA"

#define HARMLESS_CLAUSES                                                                                         \
    "MOVE|SHRINK|ALLOCATE|DEALLOCATE|STORAGE|PCTFREE|PCTUSED|INITRANS|MAXTRANS|LOGGING|NOLOGGING|CACHE|NOCACHE|" \
    "COMPRESS|NOCOMPRESS|ROW STORE|COLUMN STORE|PARALLEL|NOPARALLEL|ENABLE|DISABLE|READ ONLY|READ WRITE|"        \
    "MONITORING|NOMONITORING|INMEMORY|NO INMEMORY|RESULT_CACHE|FLASHBACK ARCHIVE|NO FLASHBACK ARCHIVE|"          \
    "SPLIT|MERGE|COALESCE|ADD PARTITION|ADD SUBPARTITION|ADD VALUES|"                                            \
    "MODIFY PARTITION|MODIFY SUBPARTITION|MODIFY DEFAULT ATTRIBUTES|MODIFY LOB (|MODIFY CONSTRAINT|"             \
    "MODIFY PRIMARY KEY|MODIFY UNIQUE|RENAME CONSTRAINT|RENAME PARTITION|RENAME SUBPARTITION|"                   \
    "DROP CONSTRAINT|DROP UNIQUE|DROP INDEX|DROP SUPPLEMENTAL LOG|DROP UNUSED COLUMNS|DROP COLUMNS CONTINUE|"    \
    "DROP VALUES|SET INTERVAL|SET STORE|SET PARTITIONING|SET SUBPARTITION TEMPLATE"
/* These words are reserved, so they are never names. */
#define CLAUSE_STARTS "ADD|MODIFY|DROP|RENAME|SET"
#define HARMLESS_CONSTRAINTS "CHECK|UNIQUE|FOREIGN KEY|SUPPLEMENTAL LOG"

static bool at_end(const OracleLexer *in)
{
    return in->kind == SQL_TOKEN_END;
}

static bool rest_has(OracleLexer in, const char *phrases)
{
    while (!at_end(&in) && !oracle_lexer_sees(&in, phrases)) {
        oracle_lexer_next(&in);
    }
    return !at_end(&in);
}

static bool is_in_recycle_bin(const char *name)
{
    return name != NULL && g_ascii_strncasecmp(name, "BIN$", strlen("BIN$")) == 0;
}

static void read_table_name(OracleLexer *in, char **schema, char **table)
{
    oracle_lexer_accept(in, "IF EXISTS|IF NOT EXISTS");
    *table = oracle_lexer_take_name(in);
    while (oracle_lexer_accept(in, ".")) {
        g_free(*schema);
        *schema = *table;
        *table = oracle_lexer_take_name(in);
    }
}

static void forget_table(OracleDdl *ddl)
{
    g_clear_pointer(&ddl->schema, g_free);
    g_clear_pointer(&ddl->table, g_free);
}

static void read_column_name(OracleLexer *in, OracleDdl *ddl)
{
    char *name = oracle_lexer_take_name(in);

    if (name != NULL) {
        g_ptr_array_add(ddl->columns, name);
    }
}

/* What two parts of one statement do together. */
static OracleDdlKind combine(OracleDdlKind first, OracleDdlKind second)
{
    if (first == ORACLE_DDL_HARMLESS || second == ORACLE_DDL_HARMLESS) {
        return first == ORACLE_DDL_HARMLESS ? second : first;
    }
    return first == second ? first : ORACLE_DDL_OTHER;
}

static bool sees_constraint(OracleLexer in)
{
    if (oracle_lexer_accept(&in, "CONSTRAINT")) {
        oracle_lexer_next(&in);
    }
    return oracle_lexer_sees(&in, HARMLESS_CONSTRAINTS "|PRIMARY KEY");
}

/* A column or a constraint. It ends before one of `ends`. */
static OracleDdlKind read_item(OracleLexer *in, OracleDdlKind kind, const char *ends, OracleDdl *ddl)
{
    const bool adds = kind == ORACLE_DDL_ADD_COLUMNS;

    if (kind != ORACLE_DDL_DROP_COLUMNS && sees_constraint(*in)) {
        kind = ORACLE_DDL_HARMLESS;
    } else if (oracle_lexer_sees(in, "PERIOD FOR|SCOPE FOR|REF (")) {
        kind = ORACLE_DDL_OTHER;
    } else {
        read_column_name(in, ddl);
    }
    while (!at_end(in) && !oracle_lexer_sees(in, ends)) {
        if (oracle_lexer_accept(in, "ON DELETE SET NULL|STORE AS|DEFAULT NULL")) {
            /* NULL || 'text' is not NULL. */
            ddl->fills_rows |= adds && in->kind == SQL_TOKEN_SYMBOL && !oracle_lexer_sees(in, ",|)|(");
            continue;
        }
        ddl->fills_rows |= adds && kind == ORACLE_DDL_ADD_COLUMNS && oracle_lexer_sees(in, "DEFAULT|AS|DOMAIN");
        kind = oracle_lexer_sees(in, "PRIMARY KEY") ? ORACLE_DDL_OTHER : kind;
        oracle_lexer_skip(in);
    }
    return kind;
}

static OracleDdlKind read_items(OracleLexer *in, OracleDdlKind kind, OracleDdl *ddl)
{
    OracleDdlKind found = ORACLE_DDL_HARMLESS;

    ddl->redefines = true;
    if (!oracle_lexer_accept(in, "(")) {
        return read_item(in, kind, CLAUSE_STARTS, ddl);
    }
    do {
        found = combine(found, read_item(in, kind, ",|)", ddl));
    } while (oracle_lexer_accept(in, ","));
    return oracle_lexer_accept(in, ")") ? found : ORACLE_DDL_OTHER;
}

static OracleDdlKind read_new_name(OracleLexer *in, OracleDdlKind kind, OracleDdl *ddl)
{
    if (ddl->new_name != NULL || !oracle_lexer_accept(in, "TO")) {
        return ORACLE_DDL_OTHER;
    }
    ddl->new_name = oracle_lexer_take_name(in);
    if (kind == ORACLE_DDL_RENAME_TABLE && is_in_recycle_bin(ddl->new_name)) {
        kind = ORACLE_DDL_DROP_TABLE;
    }
    return at_end(in) ? kind : ORACLE_DDL_OTHER;
}

static OracleDdlKind read_exchange(OracleLexer *in, OracleDdl *ddl)
{
    while (!at_end(in) && !oracle_lexer_accept(in, "WITH TABLE")) {
        oracle_lexer_next(in);
    }
    read_table_name(in, &ddl->other_schema, &ddl->other_table);
    return ORACLE_DDL_OTHER;
}

static OracleDdlKind read_clause_start(OracleLexer *in, OracleDdl *ddl)
{
    if (oracle_lexer_sees(in, HARMLESS_CLAUSES)) {
        oracle_lexer_next(in);
        return ORACLE_DDL_HARMLESS;
    }
    if (oracle_lexer_accept(in, "ADD")) {
        return read_items(in, ORACLE_DDL_ADD_COLUMNS, ddl);
    }
    if (oracle_lexer_accept(in, "MODIFY")) {
        return read_items(in, ORACLE_DDL_MODIFY_COLUMNS, ddl);
    }
    if (oracle_lexer_accept(in, "DROP COLUMN|SET UNUSED COLUMN|SET UNUSED") ||
        (oracle_lexer_sees(in, "DROP (") && oracle_lexer_accept(in, "DROP"))) {
        return read_items(in, ORACLE_DDL_DROP_COLUMNS, ddl);
    }
    if (oracle_lexer_accept(in, "RENAME COLUMN")) {
        read_column_name(in, ddl);
        return read_new_name(in, ORACLE_DDL_RENAME_COLUMN, ddl);
    }
    if (oracle_lexer_accept(in, "RENAME")) {
        return read_new_name(in, ORACLE_DDL_RENAME_TABLE, ddl);
    }
    ddl->redefines |= oracle_lexer_sees(in, "DROP PRIMARY KEY");
    return oracle_lexer_accept(in, "EXCHANGE") ? read_exchange(in, ddl) : ORACLE_DDL_OTHER;
}

static OracleDdlKind read_alter_table(OracleLexer *in, OracleDdl *ddl)
{
    OracleDdlKind kind = ORACLE_DDL_HARMLESS;

    read_table_name(in, &ddl->schema, &ddl->table);
    if (oracle_lexer_sees(in, "TRUNCATE|EXCHANGE") && rest_has(*in, "CASCADE")) {
        forget_table(ddl);
    }
    /* A move or a split can leave out rows, and a table's changes can be kept from the feed. */
    if (rest_has(*in, "INCLUDING ROWS|DISABLE LOGICAL REPLICATION")) {
        return ORACLE_DDL_OTHER;
    }
    do {
        kind = combine(kind, read_clause_start(in, ddl));
        while (!at_end(in) && !oracle_lexer_sees(in, CLAUSE_STARTS)) {
            oracle_lexer_skip(in);
        }
    } while (!at_end(in) && kind != ORACLE_DDL_OTHER);
    return kind;
}

static OracleDdlKind read_truncate(OracleLexer *in, OracleDdl *ddl)
{
    read_table_name(in, &ddl->schema, &ddl->table);
    while (oracle_lexer_accept(in, "PRESERVE|PURGE|MATERIALIZED VIEW LOG|SNAPSHOT LOG|DROP|ALL|REUSE|STORAGE")) {
    }
    if (oracle_lexer_sees(in, "CASCADE")) {
        forget_table(ddl);
    }
    return at_end(in) ? ORACLE_DDL_TRUNCATE : ORACLE_DDL_OTHER;
}

static OracleDdlKind read_flashback(OracleLexer *in, OracleDdl *ddl)
{
    read_table_name(in, &ddl->schema, &ddl->table);
    if (oracle_lexer_sees(in, ",|TO BEFORE DROP RENAME") || is_in_recycle_bin(ddl->table)) {
        forget_table(ddl);
    }
    return ORACLE_DDL_OTHER;
}

/* The code that follows is not SQL, and has semicolons. */
static OracleDdlKind skip_code(OracleLexer *in)
{
    *in = oracle_lexer_start(NULL, 0);
    return ORACLE_DDL_HARMLESS;
}

static OracleDdlKind read_create(OracleLexer *in, OracleDdl *ddl)
{
    if (oracle_lexer_accept(in, "TYPE")) {
        return skip_code(in);
    }
    if (!oracle_lexer_accept(in, "TABLE")) {
        return oracle_lexer_sees(in, "TABLESPACE") ? ORACLE_DDL_HARMLESS : ORACLE_DDL_OTHER;
    }
    read_table_name(in, &ddl->schema, &ddl->table);
    ddl->fills_rows = rest_has(*in, "SELECT");
    return ORACLE_DDL_CREATE_TABLE;
}

static OracleDdlKind read_drop(OracleLexer *in, OracleDdl *ddl)
{
    if (oracle_lexer_accept(in, "TABLE")) {
        read_table_name(in, &ddl->schema, &ddl->table);
        return is_in_recycle_bin(ddl->table) ? ORACLE_DDL_HARMLESS : ORACLE_DDL_DROP_TABLE;
    }
    if (oracle_lexer_accept(in, "USER IF EXISTS|USER")) {
        ddl->schema = oracle_lexer_take_name(in);
    }
    /* FORCE takes away the columns of that type. */
    return oracle_lexer_sees(in, "TYPE") && !rest_has(*in, "FORCE") ? ORACLE_DDL_HARMLESS : ORACLE_DDL_OTHER;
}

static OracleDdlKind read_alter(OracleLexer *in, OracleDdl *ddl)
{
    if (oracle_lexer_accept(in, "TABLE")) {
        return read_alter_table(in, ddl);
    }
    return oracle_lexer_sees(in, "TYPE") && rest_has(*in, "COMPILE") ? ORACLE_DDL_HARMLESS : ORACLE_DDL_OTHER;
}

typedef OracleDdlKind (*VerbReader)(OracleLexer *in, OracleDdl *ddl);

static OracleDdlKind read_object(OracleLexer *in, VerbReader read_rest, OracleDdl *ddl)
{
    while (oracle_lexer_accept(in, OBJECT_MODIFIERS)) {
    }
    if (oracle_lexer_sees(in, OBJECTS_WITH_CODE)) {
        return skip_code(in);
    }
    if (oracle_lexer_sees(in, OBJECTS_WITHOUT_ROWS)) {
        return ORACLE_DDL_HARMLESS;
    }
    /* A feed carries its rows as those of a table. */
    if (oracle_lexer_accept(in, "MATERIALIZED VIEW")) {
        read_table_name(in, &ddl->schema, &ddl->table);
        return oracle_lexer_sees(in, "COMPILE") ? ORACLE_DDL_HARMLESS : ORACLE_DDL_OTHER;
    }
    return read_rest(in, ddl);
}

static OracleDdlKind read_statement(OracleLexer *in, OracleDdl *ddl)
{
    if (oracle_lexer_sees(in, HARMLESS_STATEMENTS)) {
        return ORACLE_DDL_HARMLESS;
    }
    if (oracle_lexer_accept(in, "CREATE")) {
        return read_object(in, read_create, ddl);
    }
    if (oracle_lexer_accept(in, "ALTER")) {
        return read_object(in, read_alter, ddl);
    }
    if (oracle_lexer_accept(in, "DROP")) {
        return read_object(in, read_drop, ddl);
    }
    if (oracle_lexer_accept(in, "TRUNCATE TABLE")) {
        return read_truncate(in, ddl);
    }
    if (oracle_lexer_accept(in, "RENAME")) {
        read_table_name(in, &ddl->schema, &ddl->table);
        return read_new_name(in, ORACLE_DDL_RENAME_TABLE, ddl);
    }
    return oracle_lexer_accept(in, "FLASHBACK TABLE") ? read_flashback(in, ddl) : ORACLE_DDL_OTHER;
}

OracleDdl *oracle_ddl_read(const char *statement, size_t length)
{
    OracleDdl *ddl = g_new0(OracleDdl, 1);
    OracleLexer in = oracle_lexer_start(statement, length);

    ddl->columns = g_ptr_array_new_with_free_func(g_free);
    ddl->kind = read_statement(&in, ddl);
    while (!at_end(&in)) {
        oracle_lexer_next(&in);
    }
    if (in.rest.failed) {
        ddl->kind = ORACLE_DDL_OTHER;
        forget_table(ddl);
    }
    return ddl;
}

void oracle_ddl_free(OracleDdl *ddl)
{
    if (ddl == NULL) {
        return;
    }
    forget_table(ddl);
    g_free(ddl->other_schema);
    g_free(ddl->other_table);
    g_ptr_array_unref(ddl->columns);
    g_free(ddl->new_name);
    g_free(ddl);
}
