#define OPENSSL_API_COMPAT 10101

#include "routing/follow/row_key.h"

#include "plan/type_oids.h"
#include "routing/value/decimal.h"

#include <openssl/sha.h>

/* A key has the length and the text of each value. If that is too long, it is a cryptographic hash of them instead. */
enum {
    LONGEST_BYTES = 64,
    NULL_TAG = 0xFE,
    HASH_TAG = 0xFF,
    HASH_BYTES = 20
};

static uint32_t family_of(const Pb__Column *column)
{
    switch (column->base_type_oid) {
    case OID_INT2:
    case OID_INT4:
    case OID_INT8:
    case OID_NUMERIC:
        return OID_NUMERIC;
    case OID_TEXT:
    case OID_VARCHAR:
    case OID_BPCHAR:
        return column->equal_by_bytes ? OID_TEXT : 0;
    case OID_BOOL:
    case OID_BYTEA:
    case OID_DATE:
    case OID_INET:
    case OID_MACADDR:
    case OID_OID:
    case OID_TIME:
    case OID_TIMESTAMP:
    case OID_TIMESTAMPTZ:
    case OID_UUID:
        return column->base_type_oid;
    default:
        return column->is_enum ? column->base_type_oid : 0;
    }
}

bool columns_can_be_paired(const Pb__Column *one, const Pb__Column *other)
{
    return family_of(one) != 0 && family_of(one) == family_of(other);
}

IgnoredSuffix column_ignored_suffix(const Pb__Column *one, const Pb__Column *referenced)
{
    if (one->base_type_oid == OID_BPCHAR || referenced->base_type_oid == OID_BPCHAR) {
        return IGNORE_SPACES;
    }
    return one->base_type_oid == OID_NUMERIC ? IGNORE_ZEROS : IGNORE_NOTHING;
}

static uint32_t length_without(IgnoredSuffix suffix, const Value *value)
{
    uint32_t length = value->length;

    if (suffix == IGNORE_ZEROS && length > 0) {
        return decimal_trimmed_length(value->text, length);
    }
    while (suffix == IGNORE_SPACES && length > 0 && value->text[length - 1] == ' ') {
        length--;
    }
    return length;
}

static void append_hash(GString *key, const GArray *parts, const Value *row)
{
    uint8_t digest[SHA256_DIGEST_LENGTH];
    SHA256_CTX context;

    SHA256_Init(&context);
    for (guint i = 0; i < parts->len; i++) {
        const KeyPart part = g_array_index(parts, KeyPart, i);
        const uint32_t length = length_without(part.suffix, &row[part.column]);
        uint8_t tag[VARINT_MAX_BYTES];

        SHA256_Update(&context, tag, (size_t)(put_varint(tag, (uint64_t)length + row[part.column].kind) - tag));
        SHA256_Update(&context, row[part.column].text, length);
    }
    SHA256_Final(digest, &context);
    g_string_append_len(g_string_append_c(key, (char)HASH_TAG), (const char *)digest, HASH_BYTES);
}

bool row_key_append(GString *key, const GArray *parts, const Value *row)
{
    uint8_t *at = bytes_reserve(key, LONGEST_BYTES);
    size_t total = 0;
    bool has_null = false;

    for (guint i = 0; i < parts->len; i++) {
        const KeyPart part = g_array_index(parts, KeyPart, i);
        const Value *value = &row[part.column];
        const uint32_t length = length_without(part.suffix, value);

        has_null = has_null || value->kind != VALUE_TEXT;
        total += 1 + (size_t)length;
        if (total <= LONGEST_BYTES) {
            *at++ = value->kind == VALUE_TEXT ? (uint8_t)length : NULL_TAG;
            at = length > 0 ? put_bytes(at, value->text, length) : at;
        }
    }
    if (total > 0 && total <= LONGEST_BYTES) {
        bytes_advance(key, at);
    } else {
        append_hash(key, parts, row);
    }
    return !has_null;
}
