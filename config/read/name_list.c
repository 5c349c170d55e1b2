#include "config/read/name_list.h"

#include "config/errors.h"

static void listed_clear(void *listed)
{
    table_name_clear(&((ListedName *)listed)->name);
}

GArray *name_list_new(void)
{
    GArray *names = g_array_new(FALSE, FALSE, sizeof(ListedName));

    g_array_set_clear_func(names, listed_clear);
    return names;
}

bool name_list_read(const YamlEntry *entry, void *target, GError **error)
{
    for (guint i = 0; entry->value->kind != NODE_NULL && i < node_item_count(entry->value); i++) {
        const YamlNode *item = node_item(entry->value, i);
        ListedName listed = {.line = item->line};

        if (item->kind != NODE_TEXT) {
            config_error_at(error, item->line, "%s must be a list of names", entry->label);
            return error_hint(error, "write [public.one, public.other]");
        }
        if (!table_name_parse(item->text, &listed.name, error)) {
            return error_prefix(error, "%u: %s: ", item->line, entry->label);
        }
        g_array_append_val(*(GArray **)target, listed);
    }
    return true;
}
