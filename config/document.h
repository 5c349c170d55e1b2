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
} NodeKind;

typedef struct {
    NodeKind kind;
    unsigned line;
    size_t weight; /* what it counts towards DOCUMENT_MAX_NODES */
    bool unquoted;
    char *text;       /* NODE_NULL and NODE_TEXT: as it was spelled */
    GPtrArray *items; /* NODE_LIST: of Node */
    GArray *entries;  /* NODE_MAP: of Entry, with distinct keys; its own in order, then those merged in */
} Node;

typedef struct {
    const char *key;
    const char *label; /* the key, as a message may show it */
    unsigned line;
    const Node *value;
} Entry;

typedef struct {
    const Node *root; /* NULL if there are only comments */
    GPtrArray *nodes;
} Document;

/* Fails as message_at() does. */
Document *document_parse(const GString *input, GError **error);
void document_free(Document *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Document, document_free)
