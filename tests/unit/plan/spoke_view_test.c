#include "plan/spoke_view.h"

#include "proto/message.h"

#include <criterion/criterion.h>

/* All that a spoke may see. Before you add a field, make sure that it cannot hold a rule, a var, a secret, or anything
 * about an excluded column. A definition is made for spokes, and goes as a whole. */
static const char VISIBLE[] =
    "Cut: plan follows_prepare database dropped edit\n"
    "PlanEdit: removed inserted changed\n"
    "Plan: tables dependencies\n"
    "Dependency: oid attnum hash\n"
    "Table: schema name label oid columns unsent appended key key_is_loose whole_old_rows encoding is_multibyte map "
    "upstreams indexes column_hash structure load_hash problem source routing on_source change\n"
    "TableRouting:\n"
    "SourceState:\n"
    "TableChange: definition needs_load load_anchor renames_labels is_lost\n"
    "Column: name logged_name attnum type type_oid typmod base_type base_type_oid base_typmod layout collation "
    "equal_by_bytes ordered_by_bytes is_enum is_generated not_null\n"
    "Alias: schema name label\n"
    "MappedColumn: column expression place names\n"
    "Upstream: source database oid";

/* A message in which every field is set, at every depth. A repeated field has one item. No two fields share a text. */
static void *make_full(const ProtobufCMessageDescriptor *descriptor)
{
    void *message = message_new(descriptor);

    for (unsigned i = 0; i < descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &descriptor->fields[i];
        void *value = G_STRUCT_MEMBER_P(message, field->offset);

        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) = 1;
            *(void **)value = g_new0(uint64_t, 1);
            value = *(void **)value;
        }
        if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
            message_free(*(void **)value);
            *(void **)value = make_full(field->descriptor);
        } else if (field->type == PROTOBUF_C_TYPE_STRING) {
            *(char **)value = g_strconcat(descriptor->short_name, ".", field->name, NULL);
        } else {
            *(uint32_t *)value = 1;
        }
    }
    return message;
}

static bool is_set(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field)
{
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        return G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) > 0;
    }
    if (field->type == PROTOBUF_C_TYPE_MESSAGE) {
        return G_STRUCT_MEMBER(void *, message, field->offset) != NULL;
    }
    return field->type == PROTOBUF_C_TYPE_STRING ? G_STRUCT_MEMBER(char *, message, field->offset)[0] != '\0'
                                                 : G_STRUCT_MEMBER(uint32_t, message, field->offset) != 0;
}

/* Adds "Message.field" for each field that is set. */
static void collect_fields(const ProtobufCMessage *message, GHashTable *found)
{
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        void *value = G_STRUCT_MEMBER_P(message, field->offset);

        if (!is_set(message, field)) {
            continue;
        }
        g_hash_table_add(found, g_strconcat(message->descriptor->short_name, ".", field->name, NULL));
        if (field->type == PROTOBUF_C_TYPE_MESSAGE && field->descriptor != &pb__table_definition__descriptor) {
            collect_fields(field->label == PROTOBUF_C_LABEL_REPEATED ? **(void ***)value : *(void **)value, found);
        }
    }
}

Test(spoke_view, has_just_the_listed_fields_of_a_cut_in_which_all_are_set)
{
    g_autoptr(Pb__Cut) cut = make_full(&pb__cut__descriptor);
    g_autoptr(GArray) indexes = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(uint32_t)), 1);
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = g_strsplit(VISIBLE, "\n", -1);

    cut->plan->tables[0]->key[0] = 0;
    g_autoptr(Pb__Cut) partial = spoke_view_of_cut(cut, indexes);
    g_clear_pointer(&cut->edit, message_free);
    g_autoptr(Pb__Cut) whole = spoke_view_of_cut(cut, indexes);
    collect_fields(&partial->base, found);
    collect_fields(&whole->base, found);

    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) words = g_strsplit_set(*line, ": ", -1);

        for (guint i = 2; i < g_strv_length(words); i++) {
            g_autofree char *name = g_strconcat(words[0], ".", words[i], NULL);
            cr_expect(g_hash_table_remove(found, name), "%s does not reach the spoke", name);
        }
    }
    g_autofree char **unlisted = (char **)g_hash_table_get_keys_as_array(found, NULL);
    cr_assert_null(unlisted[0], "%s reaches the spoke, and is not listed", unlisted[0]);
}

Test(spoke_view, has_no_excluded_column_and_does_not_quote_the_problem)
{
    g_autoptr(Pb__Table) table = make_full(&pb__table__descriptor);

    table->key[0] = 0;
    message_take_text(&table->routing->excluded[0]->name, g_strdup(table->columns[0]->name));
    g_autoptr(Pb__Table) view = spoke_view_of_table(table);
    cr_assert(view->n_columns == 0 && view->n_key == 0);
    cr_assert_null(strstr(view->problem, table->problem));
}
