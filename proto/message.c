#include "proto/message.h"

void *message_new(const ProtobufCMessageDescriptor *descriptor)
{
    void *message = g_malloc(descriptor->sizeof_message);

    protobuf_c_message_init(descriptor, message);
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

void *message_grow(void *items, size_t count, size_t item_bytes)
{
    return g_realloc_n(items, count + 1, item_bytes);
}

GBytes *message_pack(const void *message)
{
    const size_t length = protobuf_c_message_get_packed_size(message);
    uint8_t *packed = g_malloc(length + 1);

    protobuf_c_message_pack(message, packed);
    return g_bytes_new_take(packed, length);
}

void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t length, GError **error)
{
    void *message = protobuf_c_message_unpack(descriptor, NULL, length, data);

    if (message == NULL) {
        error_set(error, ERROR_CORRUPT, "malformed %s message", descriptor->short_name);
    }
    return message;
}

bool message_equal(const void *left, const void *right)
{
    g_autoptr(GBytes) packed_left = message_pack(left);
    g_autoptr(GBytes) packed_right = message_pack(right);

    return g_bytes_equal(packed_left, packed_right);
}
