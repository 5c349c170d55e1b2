#include "target/postgres/table/relation.h"

#include "postgres/client/quote.h"

void relation_free(PgRelation *relation)
{
    for (size_t i = 0; i < relation_width(relation); i++) {
        g_free(relation->columns[i].name);
        g_free(relation->columns[i].loose_type);
        g_free(relation->columns[i].exact_type);
        g_free(relation->columns[i].equality);
        g_free(relation->columns[i].not_before);
        g_free(relation->columns[i].ordering);
    }
    g_array_unref(relation->written);
    g_array_unref(relation->matched);
    g_clear_pointer(&relation->mapping, compiled_map_free);
    g_array_unref(relation->limited);
    g_array_unref(relation->object_columns);
    g_ptr_array_unref(relation->own_columns);
    g_ptr_array_unref(relation->unfilled);
    g_ptr_array_unref(relation->mismatches);
    g_hash_table_unref(relation->mismatch_columns);
    g_free(relation->encoding);
    g_free(relation->columns);
    g_free(relation->name);
    target_table_clear(&relation->base);
    g_free(relation);
}

static uint32_t count_characters(const Value *value, const char *encoding)
{
    const int number = pg_char_to_encoding(encoding);
    uint32_t count = 0;

    for (uint32_t at = 0; at < value->length; at += (uint32_t)PQmblen(value->text + at, number)) {
        count++;
    }
    return count;
}

/* Whether the value, or an element of it, is a number. A name that begins with a digit would be quoted. */
static bool has_number(const Value *value)
{
    for (uint32_t at = 0; at < value->length; at++) {
        if (value->text[at] >= '1' && value->text[at] <= '9' &&
            (at == 0 || value->text[at - 1] == '{' || value->text[at - 1] == ',')) {
            return true;
        }
    }
    return false;
}

bool relation_check_row(Target *target, const TargetTable *target_table, const Value *row, GError **error)
{
    const PgRelation *relation = pg_relation(target_table);
    Database *database = pg_database(target);

    for (guint i = 0; i < relation->object_columns->len; i++) {
        if (has_number(&row[index_at(relation->object_columns, i)])) {
            g_strlcpy(database->sqlstate, UNDEFINED_OBJECT, sizeof database->sqlstate);
            return error_set(error, ERROR_PROBLEM, "a value in the column %s names an object that has been dropped",
                             relation->columns[index_at(relation->object_columns, i)].name);
        }
    }
    for (guint i = 0; i < relation->limited->len; i++) {
        const PgColumn *column = &relation->columns[index_at(relation->limited, i)];
        const Value *value = &row[index_at(relation->limited, i)];
        if (value->length > column->length_limit && value->text[value->length - 1] == ' ' &&
            count_characters(value, relation->base.table->encoding) > column->length_limit) {
            g_strlcpy(database->sqlstate, VALUE_TOO_LONG, sizeof database->sqlstate);
            error_set(error, ERROR_CONFLICT, "a value is too long for the column %s of %s, which is %s on the target",
                      column->name, relation->base.table->label, column->exact_type);
            return error_hint(error, "widen that column");
        }
    }
    return true;
}

PgRelation *relation_new(const Pb__Table *table)
{
    PgRelation *relation = g_new0(PgRelation, 1);

    relation->name = quoted_table(table->schema, table->name);
    relation->encoding = quoted_literal(table->encoding);
    relation->own_columns = g_ptr_array_new_with_free_func(g_free);
    relation->unfilled = g_ptr_array_new_with_free_func(g_free);
    relation->mismatches = g_ptr_array_new_with_free_func((GDestroyNotify)g_error_free);
    relation->mismatch_columns = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    target_table_init(&relation->base, table, (GDestroyNotify)relation_free);
    relation->columns = g_new0(PgColumn, relation_width(relation));
    for (size_t i = 0; i < relation_width(relation); i++) {
        PgColumn *column = &relation->columns[i];
        column->bare_name = i < table->n_columns ? table->columns[i]->name : table->map[i - table->n_columns]->column;
        column->name = quoted_identifier(column->bare_name);
    }
    relation->written = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    relation->limited = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    relation->object_columns = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    relation->matched = g_array_copy(relation->base.identity);
    return relation;
}

char *relation_column_list(const PgRelation *relation, const GArray *indexes, const char *prefix)
{
    GString *list = g_string_new(NULL);

    for (guint i = 0; i < indexes->len; i++) {
        g_string_append_printf(list, "%s%s%s", i > 0 ? ", " : "", prefix, relation->columns[index_at(indexes, i)].name);
    }
    return g_string_free(list, FALSE);
}

char *relation_key_list(const PgRelation *relation)
{
    return relation_column_list(relation, &(GArray){relation->matched->data, relation->base.key_count}, "");
}

GPtrArray *relation_find_missing(const GPtrArray *tables, const GPtrArray *relations)
{
    GPtrArray *missing = g_ptr_array_new();

    for (guint i = 0, next = 0; i < tables->len; i++) {
        if (next < relations->len && ((const TargetTable *)relations->pdata[next])->table == tables->pdata[i]) {
            next++;
        } else {
            g_ptr_array_add(missing, tables->pdata[i]);
        }
    }
    return missing;
}
