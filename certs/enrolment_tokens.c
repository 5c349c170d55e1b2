#include "certs/enrolment_tokens.h"

#include "certs/cert_records.h"
#include "certs/file_names.h"
#include "proto/message.h"

#include <openssl/rand.h>

#define GROUP "token"

Pb__TokenRecord *tokens_read(const char *data_dir, const Identity *identity)
{
    g_autofree char *path = cert_records_path(data_dir, TOKENS_DIRECTORY, identity);
    g_autoptr(GKeyFile) file = g_key_file_new();

    if (!g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL)) {
        return NULL;
    }
    Pb__TokenRecord *token = MESSAGE_NEW(token_record);
    message_take_text(&token->secret_sha256, g_key_file_get_string(file, GROUP, "secret_sha256", NULL));
    message_take_text(&token->key_sha256, g_key_file_get_string(file, GROUP, "key_sha256", NULL));
    token->made = g_key_file_get_int64(file, GROUP, "made", NULL);
    token->until = g_key_file_get_int64(file, GROUP, "until", NULL);
    token->version = g_key_file_get_int64(file, GROUP, "version", NULL);
    token->is_elsewhere = g_key_file_get_boolean(file, GROUP, "is_elsewhere", NULL);
    return token;
}

static bool write_token(const char *data_dir, const Identity *identity, const Pb__TokenRecord *token, GError **error)
{
    g_autoptr(GKeyFile) file = g_key_file_new();

    g_key_file_set_string(file, GROUP, "secret_sha256", token->secret_sha256);
    g_key_file_set_int64(file, GROUP, "made", token->made);
    g_key_file_set_int64(file, GROUP, "until", token->until);
    g_key_file_set_int64(file, GROUP, "version", token->version);
    g_key_file_set_boolean(file, GROUP, "is_elsewhere", token->is_elsewhere);
    if (token->key_sha256[0] != '\0') {
        g_key_file_set_string(file, GROUP, "key_sha256", token->key_sha256);
    }
    g_autofree char *text = g_key_file_to_data(file, NULL, NULL);
    return cert_records_write(data_dir, TOKENS_DIRECTORY, identity, text, error);
}

bool tokens_grant(const char *data_dir, const Identity *identity, int64_t until, Secret *secret, GError **error)
{
    g_autoptr(Pb__TokenRecord) earlier = tokens_read(data_dir, identity);
    const int64_t now_us = g_get_real_time();
    Pb__TokenRecord token = PB__TOKEN_RECORD__INIT;

    if (RAND_priv_bytes(secret->bytes, sizeof secret->bytes) != 1) {
        return openssl_error(error, "cannot make a secret");
    }
    g_autofree char *hash = g_compute_checksum_for_data(G_CHECKSUM_SHA256, secret->bytes, sizeof secret->bytes);
    token.secret_sha256 = hash;
    token.made = validity_now();
    token.until = until;
    token.version = earlier != NULL ? MAX(now_us, earlier->version + 1) : now_us;
    return write_token(data_dir, identity, &token, error);
}

/* Why the token cannot be used for the key with that hash, or NULL if it can. */
static const char *find_fault(const Pb__TokenRecord *token, const char *key_hash, int64_t revoked)
{
    if (token->key_sha256[0] != '\0' && g_strcmp0(token->key_sha256, key_hash) != 0) {
        return "has been used";
    }
    if (token->made <= revoked) {
        return "has been revoked";
    }
    return token->until <= validity_now() ? "has expired" : NULL;
}

bool tokens_redeem(const char *data_dir, const Identity *identity, GBytes *secret, GBytes *key, int64_t revoked,
                   GError **error)
{
    g_autoptr(Pb__TokenRecord) token = tokens_read(data_dir, identity);
    g_autofree char *shown = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, secret);
    g_autofree char *key_hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, key);
    /* Only hashes are compared, so the time that this takes reveals nothing about the secret. */
    const bool is_known = token != NULL && strcmp(token->secret_sha256, shown) == 0;
    const char *fault = is_known ? find_fault(token, key_hash, revoked) : "is not known, or has been replaced";

    if (fault != NULL || token->is_elsewhere) {
        g_autofree char *words = identity_words(identity);
        error_set(error, ERROR_PROBLEM, "the token for %s %s", words,
                  fault != NULL ? fault : "works only with the other hub");
        return error_hint(error, "for a new one, run this on the hub's host: trailhub certs token %s", words);
    }
    message_take_text(&token->key_sha256, g_steal_pointer(&key_hash));
    return write_token(data_dir, identity, token, error);
}

int64_t tokens_open_until(const char *data_dir, const Identity *identity)
{
    g_autoptr(Pb__TokenRecord) token = tokens_read(data_dir, identity);

    return token != NULL && find_fault(token, NULL, cert_records_revoked(data_dir, identity)) == NULL ? token->until
                                                                                                      : 0;
}

static int compare_tokens(const Pb__TokenRecord *left, const Pb__TokenRecord *right)
{
    if (left->version != right->version) {
        return left->version < right->version ? -1 : 1;
    }
    return strcmp(left->secret_sha256, right->secret_sha256);
}

bool tokens_merge(const char *data_dir, const Identity *identity, const Pb__TokenRecord *theirs, bool yields,
                  GError **error)
{
    g_autoptr(Pb__TokenRecord) own = tokens_read(data_dir, identity);
    const int order = own != NULL ? compare_tokens(theirs, own) : 1;
    Pb__TokenRecord merged = *theirs;

    if (order < 0 || theirs->made <= cert_records_revoked(data_dir, identity)) {
        return true;
    }
    /* Both hubs accept a token that was made before certs/ was copied. */
    merged.is_elsewhere = order > 0 || own->is_elsewhere || (yields && !theirs->is_elsewhere);
    if (order == 0 && strcmp(own->key_sha256, theirs->key_sha256) > 0) {
        merged.key_sha256 = own->key_sha256;
    }
    return (order == 0 && message_equal(&merged, own)) || write_token(data_dir, identity, &merged, error);
}
