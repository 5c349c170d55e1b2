#include "plan/generated_columns.h"

#include "proto/message.h"

bool table_has_generated(const Pb__Table *table)
{
    bool has = table->n_unsent > 0;

    for (size_t i = 0; !has && i < table->n_columns; i++) {
        has = table->columns[i]->is_generated;
    }
    return has;
}

static void append_columns(Pb__Table *table)
{
    for (size_t i = 0; i < table->n_appended && table->n_columns < MAX_COLUMNS; i++) {
        Pb__Column *column = MESSAGE_NEW(column);
        column->name = g_strdup(table->appended[i]);
        column->type = g_strdup("text");
        column->base_type = g_strdup("text");
        column->is_generated = true;
        MESSAGE_APPEND(table, columns, column);
    }
    message_clear_texts(&table->appended, &table->n_appended);
}

Pb__Table *table_with_appended(const Pb__Table *table)
{
    Pb__Table *copy = message_copy(table);

    append_columns(copy);
    return copy;
}

Pb__Cut *cut_with_appended(const Pb__Cut *cut)
{
    Pb__Cut *copy = message_copy(cut);

    for (size_t i = 0; i < copy->plan->n_tables; i++) {
        append_columns(copy->plan->tables[i]);
    }
    return copy;
}
