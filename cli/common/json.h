/* Each report is first built as JSON. `--json` prints that, and the text for people is made from it, so the two cannot
 * disagree. These functions build, read and print such JSON. Invalid UTF-8 becomes replacement characters. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* Runs the block after it with `item` as each element. `array` may be NULL. Do not leave the block with `break`. */
#define JSON_FOR_EACH(item, array)                                                       \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++) \
        for (const json_t *item = json_array_get(array, item##_index); item != NULL; item = NULL)

json_t *json_text(const char *text);
/* NULL if `text` is NULL or empty. json_pack() turns that into null with "o?", and omits the key with "o*". */
json_t *json_optional_text(const char *text);
json_t *json_texts(char *const *texts, size_t count);
/* Seconds since 1970 as a date and time in UTC. */
json_t *json_time(int64_t seconds);

/* These read a member of an object. A missing or null member gives NULL, 0, false or "". */
const char *json_text_at(const json_t *object, const char *key);
json_int_t json_int_at(const json_t *object, const char *key);
bool json_true_at(const json_t *object, const char *key);
bool json_text_is(const json_t *object, const char *key, const char *text);
/* An array of strings, joined with commas. */
char *json_list_at(const json_t *object, const char *key);

/* Indented, with a final newline. */
char *json_document(const json_t *root);
/* The same on one line. */
char *json_line(const json_t *root);

typedef void ReportText(GString *text, const json_t *report);
/* Writes the report to stdout, as JSON or as text. */
void report_print(const json_t *report, bool is_json, ReportText *append_text);
