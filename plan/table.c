#include "plan/table.h"

int64_t table_find_column(const Pb__Table *table, uint32_t attnum)
{
    for (size_t i = 0; i < table->n_columns; i++) {
        if (table->columns[i]->attnum == attnum) {
            return (int64_t)i;
        }
    }
    return -1;
}

Pb__Column *table_column(const Pb__Table *table, int64_t attnum)
{
    const int64_t index = table_find_column(table, (uint32_t)attnum);

    return index >= 0 ? table->columns[index] : NULL;
}

bool table_has_same_key(const Pb__Table *table, const Pb__Table *before)
{
    bool same = before->n_key == table->n_key && before->key_is_loose == table->key_is_loose;

    for (size_t i = 0; same && i < table->n_key; i++) {
        same = before->columns[before->key[i]]->attnum == table->columns[table->key[i]]->attnum;
    }
    return same;
}

bool table_is_unsent_column(const Pb__Table *table, const char *column)
{
    for (size_t i = 0; i < table->n_unsent; i++) {
        if (strcmp(table->unsent[i], column) == 0) {
            return true;
        }
    }
    return false;
}

bool table_excludes(const Pb__Table *table, const char *column)
{
    for (size_t i = 0; i < table->routing->n_excluded; i++) {
        if (strcmp(table->routing->excluded[i]->name, column) == 0) {
            return true;
        }
    }
    return false;
}

const Pb__MappedColumn *table_mapped_column(const Pb__Table *table, const char *column)
{
    for (size_t i = 0; i < table->n_map; i++) {
        if (strcmp(table->map[i]->column, column) == 0) {
            return table->map[i];
        }
    }
    return NULL;
}

bool table_is_own_leaf(const Pb__Table *table)
{
    for (size_t i = 0; i < table->on_source->n_leaves; i++) {
        if (table->on_source->leaves[i]->oid == table->oid) {
            return true;
        }
    }
    return false;
}

bool table_has_unconstrained_children(const Pb__Table *table)
{
    return table->on_source->n_leaves > 1 && table->on_source->hypertable == 0 && table_is_own_leaf(table);
}

bool table_can_delete_leaf(const Pb__Table *table, const Pb__Leaf *leaf)
{
    bool can = leaf->bounds[0] != '\0' && table->n_map == 0;

    for (size_t i = 0; can && i < table->routing->n_excluded; i++) {
        g_autoptr(GString) name = g_string_new(table->routing->excluded[i]->name);

        g_string_replace(name, "\"", "\"\"", 0);
        can = strstr(leaf->bounds, g_string_append_c(g_string_prepend_c(name, '"'), '"')->str) == NULL;
    }
    return can;
}

char *table_mapping_text(const Pb__Table *table)
{
    GString *text = g_string_new(NULL);

    for (size_t i = 0; i < table->routing->n_excluded; i++) {
        g_string_append_printf(text, " without %s", table->routing->excluded[i]->listed_as);
    }
    for (size_t i = 0; i < table->n_map; i++) {
        g_string_append_printf(text, " map %s = %s", table->map[i]->column, table->map[i]->expression);
    }
    if (table->routing->target != NULL) {
        g_string_append_printf(text, " to %s", table->routing->target->label);
    }
    return g_string_free(text, FALSE);
}

static Pb__Alias alias_or_own(const Pb__Alias *alias, const Pb__Table *table)
{
    Pb__Alias own = PB__ALIAS__INIT;

    own.schema = table->schema;
    own.name = table->name;
    own.label = table->label;
    return alias != NULL ? *alias : own;
}

Pb__Alias table_target(const Pb__Table *table)
{
    return alias_or_own(table->routing->target, table);
}

Pb__Alias table_source(const Pb__Table *table)
{
    return alias_or_own(table->source, table);
}
