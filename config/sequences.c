#include "config/sequences.h"

#include "config/message.h"

static void sequence_clear(void *sequence)
{
    table_name_clear(&((ConfigSequence *)sequence)->name);
}

GArray *sequences_new(void)
{
    GArray *sequences = g_array_new(FALSE, FALSE, sizeof(ConfigSequence));

    g_array_set_clear_func(sequences, sequence_clear);
    return sequences;
}

static bool add_sequence(GArray *sequences, const Node *item, GError **error)
{
    ConfigSequence sequence = {.line = item->line};

    if (item->kind != NODE_TEXT) {
        message_at(error, item->line, "sequences must be a list of names");
        return error_hint(error, "write [public.ticket, billing.*]");
    }
    if (!table_name_parse(item->text, &sequence.name, error)) {
        return error_prefix(error, "%u: sequences: ", item->line);
    }
    g_array_append_val(sequences, sequence);
    return true;
}

bool sequences_read(const Entry *entry, void *target, GError **error)
{
    const Node *value = entry->value;
    bool sound = value->kind == NODE_LIST || value->kind == NODE_NULL || add_sequence(*(GArray **)target, value, error);

    for (guint i = 0; sound && value->kind == NODE_LIST && i < value->items->len; i++) {
        sound = add_sequence(*(GArray **)target, value->items->pdata[i], error);
    }
    return sound;
}
