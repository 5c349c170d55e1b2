#include "cli/common/json.h"

#include "base/text.h"
#include "certs/validity.h"

json_t *json_text(const char *text)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    return json_string(valid);
}

json_t *json_optional_text(const char *text)
{
    return text != NULL && text[0] != '\0' ? json_text(text) : NULL;
}

json_t *json_texts(char *const *texts, size_t count)
{
    json_t *array = json_array();

    for (size_t i = 0; i < count; i++) {
        json_array_append_new(array, json_text(texts[i]));
    }
    return array;
}

json_t *json_time(int64_t seconds)
{
    g_autofree char *text = validity_format(seconds);
    return json_string(text);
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

void report_print(const json_t *report, bool is_json, ReportText *append_text)
{
    g_autofree char *json = is_json ? json_document(report) : NULL;
    g_autoptr(GString) text = g_string_new(json);

    if (!is_json) {
        append_text(text, report);
    }
    (void)fputs(text->str, stdout);
}

const char *json_text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

json_int_t json_int_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

bool json_text_is(const json_t *object, const char *key, const char *text)
{
    return g_strcmp0(json_text_at(object, key), text) == 0;
}

bool json_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

char *json_list_at(const json_t *object, const char *key)
{
    const json_t *array = json_object_get(object, key);
    g_autoptr(GPtrArray) names = g_ptr_array_new();

    JSON_FOR_EACH (item, array) {
        g_ptr_array_add(names, (void *)json_string_value(item));
    }
    return text_list(names, G_MAXUINT);
}
