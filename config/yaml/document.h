/* A YAML document as a tree with line numbers. Aliases and merge keys are resolved, and scalars stay text.
 * An alias shares the node of its anchor. The tree has no cycles, and is within the limits below. */
#pragma once

#include "base/error.h"

enum {
    DOCUMENT_MAX_DEPTH = 32,
    DOCUMENT_MAX_NODES = 2000000, /* with every alias expanded */
    DOCUMENT_NODE_BYTES = 64,     /* this much text counts as one more node */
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
    char *text;       /* NODE_NULL and NODE_TEXT: as written */
    GPtrArray *items; /* NODE_LIST: of YamlNode */
    GArray *entries;  /* NODE_MAP: of YamlEntry, with distinct keys: first its own, then the merged ones */
} YamlNode;

typedef struct {
    const char *key;
    const char *label; /* what a message may show for the key: see config_safe_key() */
    unsigned line;
    const YamlNode *value;
} YamlEntry;

typedef struct {
    const YamlNode *root; /* NULL if there are only comments */
    GPtrArray *nodes;
    GPtrArray *labels;
} YamlDocument;

/* Fails like config_error_at() does. */
YamlDocument *document_parse(const GString *input, GError **error);
void document_free(YamlDocument *document);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(YamlDocument, document_free)

/* For a setting that is a list or a single value: a node that is not a list counts as a list of itself. */
static inline guint node_item_count(const YamlNode *node)
{
    return node->kind == NODE_LIST ? node->items->len : 1;
}

static inline const YamlNode *node_item(const YamlNode *node, guint index)
{
    return node->kind == NODE_LIST ? node->items->pdata[index] : node;
}
