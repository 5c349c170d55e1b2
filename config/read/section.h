/* Reading the file's two kinds of map: those with fixed keys, and those whose keys are the user's names.
 * An empty value is an empty map. Everything here fails as config_error_at() does. */
#pragma once

#include "config/yaml/document.h"

/* Reads the value of `entry` into `target`. What it has stored there before a failure is the caller's to free. */
typedef bool EntryReader(const YamlEntry *entry, void *target, GError **error);

/* A table of keys ends with an empty one. */
typedef struct {
    const char *name;
    EntryReader *read; /* NULL for a prefix: keys that start with `name` are passed over */
    size_t offset;     /* of the reader's target within the section's */
} SectionKey;

MUST_CHECK bool section_read_keys(const YamlEntry *section, const SectionKey *keys, void *target, GError **error);

typedef struct {
    const char *example; /* of an entry, for hints */
    EntryReader *read;
    /* A new string that is equal for two spellings of one name. Called only for a key that `read` accepted. */
    char *(*canonical)(const char *key);
    const char *clash_hint;
} NameKind;

MUST_CHECK bool section_read_names(const YamlEntry *section, const NameKind *kind, void *target, GError **error);

/* Fails unless the value is a map, or empty. */
MUST_CHECK bool section_check(const YamlEntry *section, const char *example, GError **error);
