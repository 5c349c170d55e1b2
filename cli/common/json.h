/* What the reports' JSON has in common. Text that is not UTF-8 gets replacement characters. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

json_t *json_text(const char *text);
json_t *json_texts(char *const *texts, size_t count);
/* Indented, and with a newline at its end. */
char *json_document(const json_t *root);
/* The same on one line. */
char *json_line(const json_t *root);

/* An object's members. One that is missing or null reads as NULL, false, or an empty listing. */
const char *json_text_at(const json_t *object, const char *key);
bool json_holds(const json_t *object, const char *key);
/* An array of strings, with commas between them. */
char *json_listing_at(const json_t *object, const char *key);
