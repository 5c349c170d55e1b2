#include "proto/message.h"

enum {
    MALLOC_OVERHEAD_BYTES = 24
};

static void drop_unknown_fields(ProtobufCMessage *message)
{
    while (message->n_unknown_fields > 0) {
        g_free(message->unknown_fields[--message->n_unknown_fields].data);
    }
    g_clear_pointer(&message->unknown_fields, g_free);
}

static void *part_from(const ProtobufCMessageDescriptor *descriptor, GBytes *fields)
{
    void *part = message_unpack(descriptor, g_bytes_get_data(fields, NULL), g_bytes_get_size(fields), NULL);

    if (part != NULL) {
        drop_unknown_fields(part);
    }
    return part;
}

/* Gives a table the parts that it lacks. In a trail of format 1 their fields lie in the table itself, with the same
 * numbers, and so have been unpacked as unknown fields. Returns false if those are malformed. */
static bool complete_table(Pb__Table *table)
{
    if (table->routing != NULL && table->on_source != NULL && table->change != NULL) {
        return true;
    }
    Pb__Empty unknown = PB__EMPTY__INIT;
    unknown.base.unknown_fields = table->base.unknown_fields;
    unknown.base.n_unknown_fields = table->base.n_unknown_fields;
    g_autoptr(GBytes) fields = message_pack(&unknown);

    drop_unknown_fields(&table->base);
    table->routing = table->routing != NULL ? table->routing : part_from(&pb__table_routing__descriptor, fields);
    table->on_source = table->on_source != NULL ? table->on_source : part_from(&pb__source_state__descriptor, fields);
    table->change = table->change != NULL ? table->change : part_from(&pb__table_change__descriptor, fields);
    return table->routing != NULL && table->on_source != NULL && table->change != NULL;
}

void *message_new(const ProtobufCMessageDescriptor *descriptor)
{
    void *message = g_malloc(descriptor->sizeof_message);

    protobuf_c_message_init(descriptor, message);
    if (descriptor == &pb__table__descriptor) {
        complete_table(message);
    }
    return message;
}

void message_free(void *message)
{
    protobuf_c_message_free_unpacked(message, NULL);
}

void *message_copy(const void *message)
{
    g_autoptr(GBytes) packed = message_pack(message);

    return message_unpack(((const ProtobufCMessage *)message)->descriptor, g_bytes_get_data(packed, NULL),
                          g_bytes_get_size(packed), NULL);
}

Pb__Position *message_from_position(const Position *position)
{
    Pb__Position *message = MESSAGE_NEW(position);

    position_to_message(position, message);
    return message;
}

void message_take_text(char **field, char *text)
{
    if (*field != protobuf_c_empty_string) {
        g_free(*field);
    }
    *field = text != NULL ? text : (char *)protobuf_c_empty_string;
}

void message_clear_texts(char ***field, size_t *count)
{
    for (size_t i = 0; i < *count; i++) {
        g_free((*field)[i]);
    }
    g_clear_pointer(field, g_free);
    *count = 0;
}

GBytes *message_pack(const void *message)
{
    const size_t length = protobuf_c_message_get_packed_size(message);
    uint8_t *packed = g_malloc(length + 1);

    protobuf_c_message_pack(message, packed);
    return g_bytes_new_take(packed, length);
}

/* Checks a message that has just been unpacked, and completes the tables in it. */
static bool finish_unpacking(ProtobufCMessage *message)
{
    /* protobuf-c accepts a field numbered 0 if its tag is padded, but cannot read it again after packing it. */
    for (unsigned i = 0; i < message->n_unknown_fields; i++) {
        if (message->unknown_fields[i].tag == 0) {
            return false;
        }
    }
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if (field->type != PROTOBUF_C_TYPE_MESSAGE ||
            ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) != 0 &&
             G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) != field->id)) {
            continue;
        }
        const bool is_repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        void **member = G_STRUCT_MEMBER_P(message, field->offset);
        void **parts = is_repeated ? *member : member;
        const size_t count = is_repeated ? G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) : *member != NULL;
        for (size_t k = 0; k < count; k++) {
            if (!finish_unpacking(parts[k])) {
                return false;
            }
        }
    }
    return message->descriptor != &pb__table__descriptor || complete_table((Pb__Table *)message);
}

static void *allocate_within(void *left_bytes, size_t bytes)
{
    size_t *left = left_bytes;

    if (bytes + MALLOC_OVERHEAD_BYTES > *left) {
        *left = 0;
        return NULL;
    }
    *left -= bytes + MALLOC_OVERHEAD_BYTES;
    return g_malloc(MAX(bytes, 1));
}

static void release(void *left_bytes G_GNUC_UNUSED, void *memory)
{
    g_free(memory);
}

void *message_unpack_within(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t length,
                            size_t memory_bytes, GError **error)
{
    void *message = protobuf_c_message_unpack(
        descriptor, &(ProtobufCAllocator){allocate_within, release, &memory_bytes}, length, data);

    if (message != NULL && finish_unpacking(message)) {
        return message;
    }
    message_free(message);
    error_set(error, ERROR_CORRUPT,
              memory_bytes == 0 ? "a %s message would take too much memory" : "malformed %s message",
              descriptor->short_name);
    return NULL;
}

void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t length, GError **error)
{
    return message_unpack_within(descriptor, data, length, SIZE_MAX, error);
}

bool message_equal(const void *left, const void *right)
{
    g_autoptr(GBytes) packed_left = message_pack(left);
    g_autoptr(GBytes) packed_right = message_pack(right);

    return g_bytes_equal(packed_left, packed_right);
}
