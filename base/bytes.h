/* Reading outside bytes through a bounds-checked cursor, and writing bytes into a GString. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    VARINT_MAX_BYTES = 10
};

/* A read past the end yields zeros and sets `failed`, so that a parser checks once, after its last read. */
typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} Cursor;

static inline Cursor cursor_over(const void *data, size_t length)
{
    const uint8_t *start = length > 0 ? data : (const uint8_t *)"";
    return (Cursor){start, start + length, false};
}

static inline Cursor cursor_over_bytes(GBytes *bytes)
{
    return cursor_over(g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes));
}

static inline size_t cursor_left(const Cursor *cursor)
{
    return (size_t)(cursor->end - cursor->at);
}

static inline void cursor_fail(Cursor *cursor)
{
    cursor->at = cursor->end;
    cursor->failed = true;
}

/* The next `length` bytes as a cursor of their own. */
static inline Cursor cursor_take(Cursor *cursor, uint64_t length)
{
    if (G_UNLIKELY(length > cursor_left(cursor))) {
        cursor_fail(cursor);
        return *cursor;
    }
    cursor->at += length;
    return (Cursor){cursor->at - length, cursor->at, cursor->failed};
}

/* A big-endian unsigned integer of `width` bytes. */
static inline uint64_t cursor_integer(Cursor *cursor, size_t width)
{
    if (G_UNLIKELY(width > cursor_left(cursor))) {
        cursor_fail(cursor);
        return 0;
    }
    uint64_t value = 0;
    memcpy((uint8_t *)&value + sizeof value - width, cursor->at, width);
    cursor->at += width;
    return GUINT64_FROM_BE(value);
}

static inline uint8_t cursor_u8(Cursor *cursor)
{
    if (G_UNLIKELY(cursor->at == cursor->end)) {
        cursor_fail(cursor);
        return 0;
    }
    return *cursor->at++;
}

static inline uint16_t cursor_u16(Cursor *cursor)
{
    return (uint16_t)cursor_integer(cursor, sizeof(uint16_t));
}

static inline uint32_t cursor_u32(Cursor *cursor)
{
    return (uint32_t)cursor_integer(cursor, sizeof(uint32_t));
}

static inline uint64_t cursor_u64(Cursor *cursor)
{
    return cursor_integer(cursor, sizeof(uint64_t));
}

static inline uint64_t cursor_varint(Cursor *cursor)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        const uint8_t byte = cursor_u8(cursor);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            return value;
        }
    }
    cursor_fail(cursor);
    return 0;
}

/* A NUL-terminated string, in place. */
static inline const char *cursor_string(Cursor *cursor)
{
    const uint8_t *terminator = memchr(cursor->at, '\0', cursor_left(cursor));

    if (terminator == NULL) {
        cursor_fail(cursor);
        return "";
    }
    return (const char *)cursor_take(cursor, (size_t)(terminator - cursor->at) + 1).at;
}

/* Makes room for `length` more bytes and returns where they go. bytes_advance() then says how far they went. */
static inline uint8_t *bytes_reserve(GString *buffer, size_t length)
{
    if (G_UNLIKELY(buffer->len + length >= buffer->allocated_len)) {
        const size_t used = buffer->len;
        g_string_set_size(buffer, used + length);
        buffer->len = used;
    }
    return (uint8_t *)buffer->str + buffer->len;
}

static inline void bytes_advance(GString *buffer, const uint8_t *end)
{
    buffer->len = (size_t)((const char *)end - buffer->str);
    buffer->str[buffer->len] = '\0';
}

/* The put_ functions write into reserved room and return the next free byte. */
static inline uint8_t *put_bytes(uint8_t *at, const void *data, size_t length)
{
    memcpy(at, data, length);
    return at + length;
}

static inline uint8_t *put_integer(uint8_t *at, uint64_t value, size_t width)
{
    const uint64_t big_endian = GUINT64_TO_BE(value);
    return put_bytes(at, (const uint8_t *)&big_endian + sizeof big_endian - width, width);
}

static inline uint8_t *put_varint(uint8_t *at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at++ = (uint8_t)value;
    return at;
}

static inline size_t varint_size(uint64_t value)
{
    return value < 0x80 ? 1 : (g_bit_storage(value) + 6) / 7;
}

/* Empties a buffer that is reused. If a large row has made it grow, frees that memory. */
static inline void bytes_reset(GString **buffer)
{
    enum {
        KEPT_BYTES = 8 << 20
    };

    if ((*buffer)->allocated_len > KEPT_BYTES) {
        g_string_free(*buffer, TRUE);
        *buffer = g_string_new(NULL);
    }
    g_string_truncate(*buffer, 0);
}
