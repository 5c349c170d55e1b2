#include "spoke/renamer.h"

#include "postgres/quote.h"
#include "proto/message.h"
#include "proto/projection.h"
#include "proto/spec.h"
#include "spoke/migration.h"

typedef struct {
    const char *label; /* in the ledger */
    const LedgerTable *stored;
    const Pb__Table *table; /* NULL if it is dropped */
} Move;

static bool is_dropped(const Pb__Cut *cut, uint32_t oid)
{
    bool dropped = false;

    for (size_t i = 0; i < cut->n_dropped; i++) {
        dropped = dropped || cut->dropped[i] == oid;
    }
    return dropped;
}

/* PostgreSQL would drop these with the table, and not say so. */
static void guard_additions(Migration *migration, const char *label, const Pb__TableDefinition *definition)
{
    g_autoptr(GString) columns = array_new();
    g_autoptr(GString) indexes = array_new();

    for (size_t i = 0; definition != NULL && i < definition->n_columns; i++) {
        array_add(columns, definition->columns[i]->name);
    }
    for (size_t i = 0; definition != NULL && i < definition->n_indexes; i++) {
        array_add(indexes, definition->indexes[i]->own_name);
    }
    g_autofree char *our_columns = quoted_literal(columns->str);
    g_autofree char *our_indexes = quoted_literal(indexes->str);
    g_autofree char *table = quoted_literal(label);
    migration_add(migration, STEP_GUARD,
                  "SELECT own.* FROM CAST(%s AS regclass) AS t, LATERAL ("
                  "SELECT 'column ' || quote_ident(attname) FROM pg_attribute WHERE attrelid = t AND attnum > 0 AND "
                  "NOT attisdropped AND attname <> ALL (%s::name[]) "
                  "UNION ALL SELECT 'index ' || x.oid::regclass FROM pg_index JOIN pg_class x ON x.oid = indexrelid "
                  "WHERE indrelid = t AND relname <> ALL (%s::name[]) AND relname !~ '_trailhub_key$' "
                  "UNION ALL SELECT 'trigger ' || quote_ident(tgname) FROM pg_trigger WHERE tgrelid = t AND NOT "
                  "tgisinternal) AS own",
                  table, our_columns, our_indexes);
}

/* Any other table keeps its rows, as one does that is taken out of the file. By hand, renaming it is the way to keep
 * it. */
static bool may_drop(Ledger *ledger, const Move *move, bool *may, GError **error)
{
    if (!*ledger->halts_on_ddl) {
        return ledger_has_created(ledger, "table", move->stored->schema, move->stored->name, may, error);
    }
    g_autoptr(PGresult) found = ledger_query(ledger, "SELECT WHERE to_regclass($1) = $2::oid",
                                             PARAMETERS(move->label, bigint(move->stored->relation).text), error);
    *may = PQntuples(found) > 0;
    return found != NULL;
}

static bool drop_table(Ledger *ledger, const Move *move, bool *is_gone, GError **error)
{
    g_autoptr(Migration) migration = migration_new(move->label);
    g_autoptr(Pb__TableDefinition) definition = NULL;

    if (!may_drop(ledger, move, is_gone, error) || !*is_gone) {
        return *error == NULL;
    }
    if (!ledger_read_definition(ledger, move->label, &definition, error)) {
        return false;
    }
    guard_additions(migration, move->label, definition);
    migration_add(migration, STEP_REQUIRED, "DROP TABLE %s", move->label);
    return migration_run(migration, ledger, error) && ledger_settle(ledger, move->label, error) &&
           ledger_forget(ledger, move->stored, error);
}

static bool add_move(Ledger *ledger, Migration *migration, const Move *move, const char *schema, const char *name,
                     GError **error)
{
    enum {
        SCHEMA,
        NAME,
        HAS_SCHEMA
    };
    g_autoptr(PGresult) now =
        ledger_query(ledger,
                     "SELECT nspname, relname, EXISTS (SELECT FROM pg_namespace WHERE nspname = $2) FROM pg_class c "
                     "JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid = $1",
                     PARAMETERS(bigint(move->stored->relation).text, schema), error);

    if (PQntuples(now) == 0) {
        return now != NULL;
    }
    g_autofree char *from = quoted_table(PQgetvalue(now, 0, SCHEMA), PQgetvalue(now, 0, NAME));
    g_autofree char *between = quoted_table(PQgetvalue(now, 0, SCHEMA), name);
    g_autofree char *new_schema = quoted_identifier(schema);
    g_autofree char *new_name = quoted_identifier(name);
    if (strcmp(PQgetvalue(now, 0, NAME), name) != 0) {
        migration_add(migration, STEP_REQUIRED, "ALTER TABLE %s RENAME TO %s", from, new_name);
    }
    if (!result_bool(now, 0, HAS_SCHEMA)) {
        migration_add(migration, STEP_REQUIRED, "CREATE SCHEMA %s", new_schema);
    }
    if (strcmp(PQgetvalue(now, 0, SCHEMA), schema) != 0) {
        migration_add(migration, STEP_REQUIRED, "ALTER TABLE %s SET SCHEMA %s", between, new_schema);
    }
    return true;
}

static bool move_table(Ledger *ledger, const Move *move, Pb__Alias to, bool moves_relation, GError **error)
{
    g_autoptr(Migration) migration = migration_new(move->label);

    return (!moves_relation || add_move(ledger, migration, move, to.schema, to.name, error)) &&
           migration_run(migration, ledger, error) &&
           ledger_rename(ledger, move->stored->relation, &to, table_source(move->table).label, error);
}

/* Several go by way of spare names, since they may be swapping theirs. By hand, only the ledger's entries have to. */
static bool move_tables(Ledger *ledger, const GArray *moves, GError **error)
{
    bool sound = true;

    for (guint i = 0; sound && moves->len > 1 && i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        g_autofree char *spare = g_strdup_printf("trailhub renames %u", move->stored->relation);
        sound = move_table(ledger, move, (Pb__Alias){.schema = move->stored->schema, .name = spare, .label = spare},
                           !*ledger->halts_on_ddl, error);
    }
    for (guint i = 0; sound && i < moves->len; i++) {
        const Move *move = &g_array_index(moves, Move, i);
        sound = move_table(ledger, move, table_target(move->table), true, error);
    }
    return sound;
}

/* `occupied` is the set of the ledger's labels that stay. A table that cannot move keeps its own in turn. */
static void drop_blocked(GArray *moves, GHashTable *occupied)
{
    for (guint i = 0; i < moves->len;) {
        const Move *move = &g_array_index(moves, Move, i);
        if (g_hash_table_contains(occupied, move->table->label)) {
            g_hash_table_add(occupied, (void *)move->label);
            g_array_remove_index(moves, i);
            i = 0;
        } else {
            i++;
        }
    }
}

bool renamer_follow(Ledger *ledger, const Pb__Cut *cut, GHashTable *stored, bool *has_changed, GError **error)
{
    g_autoptr(GHashTable) tables = tables_by_oid(cut->plan);
    g_autoptr(GHashTable) occupied = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GArray) moves = g_array_new(FALSE, FALSE, sizeof(Move));
    GHashTableIter each;
    Move move;

    g_hash_table_iter_init(&each, stored);
    while (g_hash_table_iter_next(&each, (void **)&move.label, (void **)&move.stored)) {
        bool is_gone = false;

        move.table =
            move.stored->is_ours ? g_hash_table_lookup(tables, GUINT_TO_POINTER(move.stored->source_oid)) : NULL;
        if (move.stored->is_ours && is_dropped(cut, move.stored->source_oid) &&
            !drop_table(ledger, &move, &is_gone, error)) {
            return false;
        }
        /* Another `target` in the file makes another table. */
        if (move.table != NULL && strcmp(move.table->label, move.label) != 0 &&
            strcmp(table_source(move.table).label, move.stored->source_label) != 0) {
            g_array_append_val(moves, move);
        } else if (!is_gone) {
            g_hash_table_add(occupied, (void *)move.label);
        }
        *has_changed = *has_changed || is_gone;
    }
    drop_blocked(moves, occupied);
    *has_changed = *has_changed || moves->len > 0;
    return move_tables(ledger, moves, error);
}
