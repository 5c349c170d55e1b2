#include "cli/common/json.h"

#include "base/text.h"

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_texts(char *const *texts, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, json_text(texts[i]));
    }
    return array;
}

static char *dump(const json_t *root, size_t layout)
{
    g_autofree char *text = json_dumps(root, layout | JSON_REAL_PRECISION(12));
    return g_strconcat(text, "\n", NULL);
}

char *json_document(const json_t *root)
{
    return dump(root, JSON_INDENT(2));
}

char *json_line(const json_t *root)
{
    return dump(root, JSON_COMPACT);
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

bool json_holds(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

char *json_listing_at(const json_t *object, const char *key)
{
    const json_t *array = json_object_get(object, key);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    for (size_t i = 0; i < json_array_size(array); i++) {
        g_ptr_array_add(names, (void *)json_string_value(json_array_get(array, i)));
    }
    return text_list(names, G_MAXUINT);
}
