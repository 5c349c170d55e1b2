#include "postgres/compat/alter_type.h"

#include "postgres/client/quote.h"
#include "postgres/definition/definition_sql.h"

/* Returns how many labels of `other` are also in `one`, or -1 if their order differs. */
static int64_t count_common_labels(const Pb__Need *one, const Pb__Need *other)
{
    g_autoptr(GHashTable) places = g_hash_table_new(g_str_hash, g_str_equal);
    size_t last = 0;
    int64_t count = 0;

    for (size_t i = 0; i < one->n_labels; i++) {
        g_hash_table_insert(places, one->labels[i], GSIZE_TO_POINTER(i + 1));
    }
    for (size_t i = 0; i < other->n_labels; i++) {
        const size_t place = GPOINTER_TO_SIZE(g_hash_table_lookup(places, other->labels[i]));

        if (place != 0 && place < last) {
            return -1;
        }
        count += place != 0;
        last = MAX(last, place);
    }
    return count;
}

bool type_sorts_alike(const Pb__Need *one, const Pb__Need *other)
{
    return count_common_labels(one, other) >= 0;
}

static bool has_attribute(const Pb__Need *type, const char *name)
{
    for (size_t i = 0; i < type->n_columns; i++) {
        if (strcmp(type->columns[i]->name, name) == 0) {
            return true;
        }
    }
    return false;
}

/* Whether the attribute `has` of `own` can serve as the attribute `wants` of `wanted`, perhaps after a rename. */
static bool can_stay(const Pb__Need *wanted, const Pb__ColumnDefinition *wants, const Pb__Need *own,
                     const Pb__ColumnDefinition *has)
{
    return strcmp(wants->type, has->type) == 0 && strcmp(wants->collation, has->collation) == 0 &&
           (strcmp(wants->name, has->name) == 0 ||
            (!has_attribute(wanted, has->name) && !has_attribute(own, wants->name)));
}

static GString *begin_change(const Pb__Need *own, const char *verb)
{
    GString *sql = definition_begin_alter(own);

    g_string_append_printf(sql, " %s %s ", verb, own->kind == PB__NEED__KIND__ROW_TYPE ? "COLUMN" : "ATTRIBUTE");
    return sql;
}

/* PostgreSQL adds an attribute only at the end, and cannot change the type of one that a table uses. */
GPtrArray *type_attribute_statements(const Pb__Need *wanted, const Pb__Need *own, bool *drops)
{
    GPtrArray *statements = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    size_t next = 0;

    for (size_t i = 0; i < own->n_columns; i++) {
        const Pb__ColumnDefinition *has = own->columns[i];
        const Pb__ColumnDefinition *wants = next < wanted->n_columns ? wanted->columns[next] : NULL;
        const bool stays = wants != NULL && can_stay(wanted, wants, own, has);

        next += stays;
        *drops = *drops || !stays;
        if (stays && strcmp(wants->name, has->name) == 0) {
            continue;
        }
        GString *sql = begin_change(own, stays ? "RENAME" : "DROP");
        quote_identifier(sql, has->name);
        if (stays) {
            quote_identifier(g_string_append(sql, " TO "), wants->name);
        }
        g_ptr_array_add(statements, g_string_free(sql, FALSE));
    }
    for (; next < wanted->n_columns; next++) {
        GString *sql = begin_change(own, "ADD");

        definition_append_attribute(sql, wanted->columns[next]);
        g_ptr_array_add(statements, g_string_free(sql, FALSE));
    }
    return statements;
}

bool type_is_current(const Pb__Need *wanted, const Pb__Need *own)
{
    if (type_has_attributes(wanted) && type_has_attributes(own)) {
        bool drops = false;
        g_autoptr(GPtrArray) statements = type_attribute_statements(wanted, own, &drops);

        return statements->len == 0;
    }
    return wanted->kind == own->kind && count_common_labels(wanted, own) == (int64_t)own->n_labels &&
           strcmp(wanted->inner_type, own->inner_type) == 0 && strcmp(wanted->collation, own->collation) == 0 &&
           strcmp(wanted->operator_class, own->operator_class) == 0 && strcmp(wanted->multirange, own->multirange) == 0;
}

GPtrArray *enum_add_label_statements(const Pb__Need *wanted, const Pb__Need *own)
{
    GPtrArray *statements = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    g_autoptr(GHashTable) present = g_hash_table_new(g_str_hash, g_str_equal);

    for (size_t i = 0; i < own->n_labels; i++) {
        g_hash_table_add(present, own->labels[i]);
    }
    for (size_t i = 0; i < wanted->n_labels; i++) {
        if (g_hash_table_contains(present, wanted->labels[i])) {
            continue;
        }
        GString *sql = g_string_append(definition_begin_alter(own), " ADD VALUE ");
        quote_literal(sql, wanted->labels[i]);
        if (i > 0 || own->n_labels > 0) {
            g_string_append(sql, i > 0 ? " AFTER " : " BEFORE ");
            quote_literal(sql, i > 0 ? wanted->labels[i - 1] : own->labels[0]);
        }
        g_ptr_array_add(statements, g_string_free(sql, FALSE));
    }
    return statements;
}

bool enum_rename_label(const Pb__Need *wanted, const Pb__Need *own, char **statement)
{
    size_t differences = 0;
    size_t place = 0;

    for (size_t i = 0; i < MIN(wanted->n_labels, own->n_labels); i++) {
        if (strcmp(wanted->labels[i], own->labels[i]) != 0) {
            differences++;
            place = i;
        }
    }
    if (differences == 1 && wanted->n_labels == own->n_labels) {
        GString *sql = g_string_append(definition_begin_alter(own), " RENAME VALUE ");

        quote_literal(sql, own->labels[place]);
        quote_literal(g_string_append(sql, " TO "), wanted->labels[place]);
        *statement = g_string_free(sql, FALSE);
    }
    return differences <= 1 && wanted->n_labels == own->n_labels;
}

/* PostgreSQL can change little of a type that is in use, so the old type is renamed. A range must be dropped instead,
 * because its constructor functions would keep their names. */
char *type_replacement_sql(const Pb__Need *wanted, const Pb__Need *own)
{
    g_autoptr(GString) sql = definition_begin_alter(own);
    g_autofree char *old_name = g_strconcat("old_", own->name, NULL);
    g_autofree char *creation =
        wanted->kind != PB__NEED__KIND__ROW_TYPE && wanted->extension[0] == '\0' ? definition_need_sql(wanted) : NULL;

    if (own->kind == PB__NEED__KIND__RANGE) {
        g_string_printf(sql, "DROP TYPE %s", own->label);
    } else {
        quote_identifier(g_string_append(sql, " RENAME TO "), old_name);
    }
    return g_strjoin("; ", sql->str, creation, NULL);
}
