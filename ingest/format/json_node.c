#include "ingest/format/json_node.h"

static const JsonNode MISSING = {.text = "", .name = "", .node_count = 1, .kind = JSON_NODE_MISSING};

bool json_node_pick(const JsonNode *object, const JsonMember *members, size_t count, GError **error)
{
    const JsonMember *end = members + count;

    for (const JsonMember *member = members; member < end; member++) {
        *member->node = &MISSING;
    }
    for (JSON_CHILDREN(node, object)) {
        const JsonMember *member = members;
        while (member < end && (member->name_length != node->name_length || member->name[0] != node->name[0] ||
                                memcmp(member->name, node->name, node->name_length) != 0)) {
            member++;
        }
        if (member == end) {
            continue;
        }
        if (*member->node != &MISSING) {
            return error_set(error, ERROR_PROBLEM, "the record has the member \"%s\" twice", member->name);
        }
        *member->node = node;
    }
    return true;
}

static bool read_digits(Value digits, uint64_t *number)
{
    *number = 0;
    for (uint32_t i = 0; i < digits.length; i++) {
        if (!g_ascii_isdigit(digits.text[i]) || __builtin_mul_overflow(*number, 10, number) ||
            __builtin_add_overflow(*number, digits.text[i] - '0', number)) {
            return false;
        }
    }
    return digits.length > 0;
}

bool json_node_integer(const JsonNode *node, int64_t *number)
{
    const Value text = json_node_text(node);
    const bool is_negative = value_starts_with(text, "-");
    uint64_t size = 0;

    return read_digits((Value){text.text + is_negative, text.length - is_negative, VALUE_TEXT}, &size) &&
           !__builtin_mul_overflow(size, is_negative ? -1 : 1, number);
}

bool json_node_count(const JsonNode *member, uint64_t *count, GError **error)
{
    return read_digits(json_node_text(member), count) || !json_node_is_set(member) ||
           error_set(error, ERROR_PROBLEM, "the record's \"%.*s\" is not a whole number from 0 to 2^64 - 1",
                     BRIEF_ARGUMENTS(json_node_name(member)));
}
