/* A YAML document as a tree with line numbers, its aliases and merge keys resolved and its scalars left as text.
 * An alias shares its anchor's node. There are no cycles, and a walk of the whole tree stays within the limits. */
#pragma once

#include "base/error.h"

enum {
    DOCUMENT_MAX_DEPTH = 32,
    DOCUMENT_MAX_NODES = 2000000, /* with every alias written out */
    DOCUMENT_NODE_BYTES = 64,     /* text counts as one more node for each so many bytes */
};

typedef enum {
    NODE_NULL, /* unquoted null, Null, NULL, ~ or nothing */
    NODE_TEXT,
    NODE_LIST,
    NODE_MAP,
} YamlKind;

typedef struct {
    YamlKind kind;
    unsigned line;
    size_t weight; /* what it counts towards DOCUMENT_MAX_NODES */
    bool unquoted;
    char *text;       /* NODE_NULL and NODE_TEXT: as it was spelled */
    GPtrArray *items; /* NODE_LIST: of Node */
    GArray *entries;  /* NODE_MAP: of Entry, with distinct keys; its own in order, then those merged in */
} YamlNode;

typedef struct {
    const char *key;
    const char *label; /* the key, as a message may show it */
    unsigned line;
    const YamlNode *value;
} YamlEntry;

typedef struct {
    const YamlNode *root; /* NULL if there are only comments */
    GPtrArray *nodes;
} YamlDocument;

/* Fails as config_error_at() does. */
YamlDocument *document_parse(const GString *input, GError **error);
void document_free(YamlDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlDocument, document_free)
