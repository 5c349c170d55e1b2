/* A JSON value, as a flat array of nodes. Numbers keep their digits. */
#pragma once

#include "base/error.h"
#include "proto/value.h"

typedef enum {
    JSON_NODE_MISSING, /* a member that the object lacks */
    JSON_NODE_NULL,
    JSON_NODE_BOOLEAN,
    JSON_NODE_NUMBER,
    JSON_NODE_STRING,
    JSON_NODE_ARRAY,
    JSON_NODE_OBJECT,
    JSON_NODE_CACHED, /* only for json_reader_schema() */
} JsonKind;

/* The nodes of an array's elements, or of an object's members, follow its own. */
typedef struct {
    union {
        const char *text; /* a string without its escapes, and any other value as it was written */
        GArray *cached;
    };
    const char *name; /* empty unless it is a member */
    uint32_t length;
    uint32_t name_length;
    uint32_t node_count; /* itself included */
    JsonKind kind;
} JsonNode;

/* The head of a `for` loop. Only an array or an object has children. */
#define JSON_CHILDREN(child, parent)         \
    const JsonNode *child = (parent) + 1;    \
    child < (parent) + (parent)->node_count; \
    child += child->node_count

typedef struct {
    const char *name;
    size_t name_length;
    const JsonNode **node;
} JsonMember;

#define JSON_MEMBER(name, node)      \
    {                                \
        name, sizeof(name) - 1, node \
    }
/* Sets the node of each JSON_MEMBER(), never to NULL. Fails if one occurs twice. Only an object has members. */
#define JSON_PICK(object, error, ...) \
    json_node_pick(object, (JsonMember[]){__VA_ARGS__}, sizeof((JsonMember[]){__VA_ARGS__}) / sizeof(JsonMember), error)
MUST_CHECK bool json_node_pick(const JsonNode *object, const JsonMember *members, size_t count, GError **error);

/* Whether it is a whole number in range. Quotes around it make no difference. */
bool json_node_integer(const JsonNode *node, int64_t *number);
/* The same for a member that counts something. It is 0 if the member is missing or null. */
MUST_CHECK bool json_node_count(const JsonNode *member, uint64_t *count, GError **error);

static inline bool json_node_is_set(const JsonNode *node)
{
    return node->kind > JSON_NODE_NULL;
}

static inline bool json_node_is_scalar(const JsonNode *node)
{
    return json_node_is_set(node) && node->kind <= JSON_NODE_STRING;
}

/* Empty unless it is a scalar. */
static inline Value json_node_text(const JsonNode *node)
{
    return json_node_is_scalar(node) ? (Value){node->text, node->length, VALUE_TEXT} : (Value){"", 0, VALUE_TEXT};
}

static inline Value json_node_name(const JsonNode *node)
{
    return (Value){node->name, node->name_length, VALUE_TEXT};
}

/* Whether it is a scalar with that text. */
static inline bool json_node_is(const JsonNode *node, const char *text)
{
    return json_node_is_scalar(node) && node->length == strlen(text) && memcmp(node->text, text, strlen(text)) == 0;
}

static inline bool value_is_word(Value value, const char *word)
{
    return value.length == strlen(word) && g_ascii_strncasecmp(value.text, word, value.length) == 0;
}

static inline bool value_starts_with(Value value, const char *prefix)
{
    return value.length >= strlen(prefix) && memcmp(value.text, prefix, strlen(prefix)) == 0;
}

/* For "%.*s" in a message. */
#define BRIEF_ARGUMENTS(value) (int)MIN((value).length, 130), (value).text
