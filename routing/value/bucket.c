/* The function bucket(value, n). Its results must never change: they decide where rows are, and users run the same
 * computation in SQL.
 *
 * SHA-256 is the only hash that SQL has on every server: md5() fails under FIPS, and hashtext() depends on the byte
 * order. OpenSSL's older interface is used because it cannot fail and does not allocate. */
#define OPENSSL_API_COMPAT 10101

#include "routing/value/functions.h"

#include "routing/value/decimal.h"

#include <openssl/sha.h>

static Datum apply_bucket(const Datum *arguments, const FunctionCall *call)
{
    const Datum text = arguments[0];
    const bool is_numeric = call->function == &FUNCTION_BUCKET_NUMERIC;
    SHA256_CTX context;
    union {
        uint8_t bytes[SHA256_DIGEST_LENGTH];
        uint32_t first;
    } digest;

    SHA256_Init(&context);
    SHA256_Update(&context, text.text, is_numeric ? decimal_trimmed_length(text.text, text.length) : text.length);
    SHA256_Final(digest.bytes, &context);
    return datum_integer(GUINT32_FROM_BE(digest.first) % arguments[1].integer);
}

static ArgumentError check_count(const Datum *arguments, G_GNUC_UNUSED const FunctionCall *call)
{
    const bool is_valid = arguments[1].integer >= 1 && arguments[1].integer <= INT32_MAX;

    return (ArgumentError){is_valid ? NULL : "the number of buckets must be from 1 to 2147483647", 1};
}

const Function FUNCTION_BUCKET = {.apply = apply_bucket, .check_arguments = check_count};
const Function FUNCTION_BUCKET_NUMERIC = {.apply = apply_bucket, .check_arguments = check_count};
