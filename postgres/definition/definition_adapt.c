#include "postgres/definition/definition_adapt.h"

#include "proto/message.h"

bool definition_has_type(const Pb__TableDefinition *definition, const char *label)
{
    for (size_t i = 0; i < definition->n_columns; i++) {
        const char *type = definition->columns[i]->type;

        if (g_str_has_prefix(type, label) && strchr("[(", type[strlen(label)]) != NULL) {
            return true;
        }
    }
    return false;
}

const Pb__ColumnDefinition *definition_find_column(const Pb__TableDefinition *definition, const char *name)
{
    for (size_t i = 0; i < definition->n_columns; i++) {
        if (strcmp(definition->columns[i]->name, name) == 0) {
            return definition->columns[i];
        }
    }
    return NULL;
}

const Pb__Need *definition_find_same_name(const Pb__TableDefinition *definition, const Pb__Need *wanted)
{
    const bool is_extension = wanted->kind == PB__NEED__KIND__EXTENSION;

    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *own = definition->needs[i];
        if (strcmp(own->name, wanted->name) == 0 && (is_extension || strcmp(own->schema, wanted->schema) == 0) &&
            (own->kind == wanted->kind || (need_is_type(own) && need_is_type(wanted)))) {
            return own;
        }
    }
    return NULL;
}

/* In SQL that a server has printed, replaces a qualified name wherever it is a whole token and outside quotes. */
static void rename_in_sql(char **sql, const char *from, const char *to)
{
    const size_t length = strlen(from);
    GString *result = g_string_new(NULL);
    char quote = '\0';

    for (const char *at = *sql; *at != '\0';) {
        if (quote == '\0' && (at == *sql || strchr(" ([:", at[-1]) != NULL) && strncmp(at, from, length) == 0 &&
            strchr(" ()[],:", at[length]) != NULL) {
            g_string_append(result, to);
            at += length;
            continue;
        }
        if (*at == quote) {
            quote = '\0';
        } else if (quote == '\0' && (*at == '\'' || *at == '"')) {
            quote = *at;
        }
        g_string_append_c(result, *at++);
    }
    message_take_text(sql, g_string_free(result, FALSE));
}

static void rename_in_columns(Pb__ColumnDefinition **columns, size_t count, const char *from, const char *to)
{
    for (size_t i = 0; i < count; i++) {
        rename_in_sql(&columns[i]->type, from, to);
        rename_in_sql(&columns[i]->base_type, from, to);
        rename_in_sql(&columns[i]->generation, from, to);
    }
}

static void rename_in_definition(Pb__TableDefinition *definition, const char *from, const char *to)
{
    rename_in_columns(definition->columns, definition->n_columns, from, to);
    for (size_t i = 0; i < definition->n_indexes; i++) {
        rename_in_sql(&definition->indexes[i]->definition, from, to);
        rename_in_sql(&definition->indexes[i]->lenient, from, to);
    }
    for (size_t i = 0; i < definition->n_needs; i++) {
        Pb__Need *need = definition->needs[i];
        rename_in_columns(need->columns, need->n_columns, from, to);
        rename_in_sql(&need->inner_type, from, to);
        rename_in_sql(&need->base_type, from, to);
        rename_in_sql(&need->operator_class, from, to);
    }
}

void definition_move_extension(Pb__TableDefinition *definition, const Pb__Need *extension, const char *qualifier)
{
    g_autofree char *prefix = g_strconcat(extension->qualifier, ".", NULL);

    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *member = definition->needs[i];
        if (strcmp(member->extension, extension->name) == 0 && g_str_has_prefix(member->label, prefix)) {
            g_autofree char *moved = g_strconcat(qualifier, ".", member->label + strlen(prefix), NULL);
            rename_in_definition(definition, member->label, moved);
        }
    }
}

void definition_match_extensions(Pb__TableDefinition *definition, const Pb__TableDefinition *own)
{
    for (size_t i = 0; i < definition->n_needs; i++) {
        const Pb__Need *wanted = definition->needs[i];
        const Pb__Need *same_name =
            wanted->kind == PB__NEED__KIND__EXTENSION ? definition_find_same_name(own, wanted) : NULL;
        if (same_name != NULL) {
            definition_move_extension(definition, wanted, same_name->qualifier);
        }
    }
}

static void drop_from_columns(Pb__ColumnDefinition **columns, size_t count, const char *label)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(columns[i]->collation, label) == 0) {
            message_take_text(&columns[i]->collation, NULL);
        }
    }
}

void definition_drop_collation(Pb__TableDefinition *definition, const char *label)
{
    drop_from_columns(definition->columns, definition->n_columns, label);
    for (size_t i = 0; i < definition->n_needs; i++) {
        Pb__Need *need = definition->needs[i];
        drop_from_columns(need->columns, need->n_columns, label);
        if (need->kind == PB__NEED__KIND__DOMAIN && strcmp(need->collation, label) == 0) {
            message_take_text(&need->collation, NULL);
        }
    }
}
