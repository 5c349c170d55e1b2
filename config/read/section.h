/* Reads the two kinds of map in the configuration: with fixed keys, such as `hub`, and with keys that the user
 * chooses, such as `spokes`. An empty value is an empty map. Failures are as from config_error_at(). */
#pragma once

#include "config/yaml/document.h"

/* Reads the value of `entry` into `target`. After a failure, the caller frees what was stored there. */
typedef bool EntryReader(const YamlEntry *entry, void *target, GError **error);

/* A table of keys ends with an empty one. */
typedef struct {
    const char *name;
    EntryReader *read; /* NULL for a prefix: keys that start with `name` are ignored */
    size_t offset;     /* of the reader's target, within the target of the section */
} SectionKey;

/* NULL if `name` is not one of the keys. */
const SectionKey *section_key(const SectionKey *keys, const char *name);
MUST_CHECK bool section_read_keys(const YamlEntry *section, const SectionKey *keys, void *target, GError **error);

typedef struct {
    const char *example; /* of an entry, for hints */
    EntryReader *read;
    /* Returns a new string, the same for all spellings of a name. Called only after `read` has accepted the key. */
    char *(*canonical)(const char *key);
    const char *duplicate_hint;
} NameKind;

MUST_CHECK bool section_read_names(const YamlEntry *section, const NameKind *kind, void *target, GError **error);
