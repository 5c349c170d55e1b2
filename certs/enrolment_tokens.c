#include "certs/enrolment_tokens.h"

#include "certs/cert_records.h"
#include "certs/file_names.h"

#include <openssl/rand.h>

#define GROUP "token"

static GKeyFile *read_record(const char *data_dir, const Identity *identity)
{
    g_autofree char *path = cert_records_path(data_dir, TOKENS_DIRECTORY, identity);
    GKeyFile *record = g_key_file_new();

    /* A missing record reads as empty, and no secret matches that. */
    g_key_file_load_from_file(record, path, G_KEY_FILE_NONE, NULL);
    return record;
}

static bool write_record(const char *data_dir, const Identity *identity, GKeyFile *record, GError **error)
{
    g_autofree char *text = g_key_file_to_data(record, NULL, NULL);

    return cert_records_write(data_dir, TOKENS_DIRECTORY, identity, text, error);
}

bool tokens_grant(const char *data_dir, const Identity *identity, int64_t until, Secret *secret, GError **error)
{
    g_autoptr(GKeyFile) record = g_key_file_new();

    if (RAND_priv_bytes(secret->bytes, sizeof secret->bytes) != 1) {
        return openssl_error(error, "cannot make a secret");
    }
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, secret->bytes, sizeof secret->bytes);
    g_key_file_set_string(record, GROUP, "secret_sha256", hash);
    g_key_file_set_int64(record, GROUP, "made", validity_now());
    g_key_file_set_int64(record, GROUP, "until", until);
    return write_record(data_dir, identity, record, error);
}

/* Why the token cannot be used for the key with that hash, or NULL if it can. */
static const char *find_fault(GKeyFile *record, const char *key_hash, int64_t revoked)
{
    g_autofree char *spent_on = g_key_file_get_string(record, GROUP, "key_sha256", NULL);

    if (spent_on != NULL && g_strcmp0(spent_on, key_hash) != 0) {
        return "has been used";
    }
    if (g_key_file_get_int64(record, GROUP, "made", NULL) <= revoked) {
        return "has been revoked";
    }
    return g_key_file_get_int64(record, GROUP, "until", NULL) <= validity_now() ? "has expired" : NULL;
}

bool tokens_redeem(const char *data_dir, const Identity *identity, GBytes *secret, GBytes *key, int64_t revoked,
                   GError **error)
{
    g_autoptr(GKeyFile) record = read_record(data_dir, identity);
    g_autofree char *wanted = g_key_file_get_string(record, GROUP, "secret_sha256", NULL);
    g_autofree char *shown = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, secret);
    g_autofree char *key_hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, key);
    /* Only hashes are compared, so the time that this takes reveals nothing about the secret. */
    const char *fault =
        g_strcmp0(wanted, shown) == 0 ? find_fault(record, key_hash, revoked) : "is not known, or has been replaced";

    if (fault != NULL) {
        g_autofree char *words = identity_words(identity);
        error_set(error, ERROR_PROBLEM, "the token for %s %s", words, fault);
        return error_hint(error, "for a new one, run this on the hub's host: trailhub certs token %s", words);
    }
    g_key_file_set_string(record, GROUP, "key_sha256", key_hash);
    return write_record(data_dir, identity, record, error);
}

int64_t tokens_open_until(const char *data_dir, const Identity *identity)
{
    g_autoptr(GKeyFile) record = read_record(data_dir, identity);

    return find_fault(record, NULL, cert_records_revoked(data_dir, identity)) == NULL
               ? g_key_file_get_int64(record, GROUP, "until", NULL)
               : 0;
}
