#include "certs/authority.h"

#include "base/files.h"
#include "certs/cert_records.h"
#include "certs/enrolment_tokens.h"
#include "certs/file_names.h"
#include "certs/pem.h"

#include <openssl/err.h>
#include <openssl/x509v3.h>

char *authority_directory(const char *data_dir)
{
    return g_build_filename(data_dir, CERTS_DIRECTORY, AUTHORITY_DIRECTORY, NULL);
}

bool authority_is_here(const char *data_dir)
{
    g_autofree char *directory = authority_directory(data_dir);

    return file_exists(directory, AUTHORITY_KEY_FILE);
}

bool authority_read(const char *data_dir, Credential *authority, GError **error)
{
    g_autofree char *directory = authority_directory(data_dir);
    g_autoptr(GError) failure = NULL;

    if (!authority_is_here(data_dir)) {
        error_set(error, ERROR_PROBLEM, "the CA in %s has no " AUTHORITY_KEY_FILE, directory);
        return error_hint(error, "put the key back, or run trailhub certs on the host that has it");
    }
    authority->certificate = pem_read_certificate(directory, AUTHORITY_CERTIFICATE_FILE, &failure);
    if (authority->certificate == NULL) {
        return error_from_peer(error, ERROR_PROBLEM, failure->message);
    }
    if (certificate_validity(authority->certificate).until <= validity_now()) {
        error_set(error, ERROR_PROBLEM, "the CA in %s has expired", directory);
        return error_hint(error, "check this host's clock; to start again with a new CA, remove certs/ on every host");
    }
    if (X509_check_ca(authority->certificate) == 0) {
        error_set(error, ERROR_PROBLEM, "the certificate in %s is not a CA's", directory);
        return error_hint(error,
                          "it needs the basic constraint CA:TRUE; if it lists key usages, it also needs keyCertSign");
    }
    authority->key = pem_read_key(directory, AUTHORITY_KEY_FILE, authority->certificate, error);
    return authority->key != NULL;
}

bool authority_wait_after_revocation(const char *data_dir, const Identity *identity, int64_t *earliest, GError **error)
{
    const int64_t revoked = cert_records_revoked(data_dir, identity);
    const int64_t early_us = (revoked + 1) * G_USEC_PER_SEC - g_get_real_time();

    if (early_us > G_USEC_PER_SEC) {
        g_autofree char *path = cert_records_path(data_dir, REVOKED_DIRECTORY, identity);
        error_set(error, ERROR_PROBLEM, "%s cannot be read, or holds a time in the future", path);
        return error_hint(error, "check the file's owner, and this host's clock");
    }
    if (early_us > 0) {
        g_usleep((gulong)early_us);
    }
    *earliest = revoked + 1;
    return true;
}

X509 *authority_enrol(const char *data_dir, const Identity *identity, GBytes *secret, GBytes *key, int64_t seconds,
                      GError **error)
{
    /* Read this only once. A later revocation then covers the new certificate, which begins before it. */
    const int64_t revoked = cert_records_revoked(data_dir, identity);
    g_auto(Credential) authority = {0};

    if (!tokens_redeem(data_dir, identity, secret, key, revoked, error) ||
        !authority_read(data_dir, &authority, error)) {
        return NULL;
    }
    /* A certificate replaces only those that do not begin after it. */
    const int64_t replaced = MIN(cert_records_validity(data_dir, identity, NULL).from, validity_now());
    const Validity validity = validity_lasting(seconds, MAX(revoked + 1, replaced));
    g_autoptr(EVP_PKEY) decoded = key_decode(g_bytes_get_data(key, NULL), g_bytes_get_size(key), error);
    g_autoptr(X509) certificate =
        decoded != NULL ? certificate_make_node(&authority, identity, decoded, validity, error) : NULL;
    return certificate != NULL && cert_records_note_issued(data_dir, identity, certificate, error)
               ? g_steal_pointer(&certificate)
               : NULL;
}

X509 *authority_renew(const char *data_dir, X509 *old, int64_t seconds, GError **error)
{
    const Validity validity = certificate_validity(old);
    g_auto(Credential) authority = {0};
    Identity identity;

    if (!certificate_identity(old, &identity, error) || !cert_records_check(data_dir, &identity, validity, error) ||
        !authority_read(data_dir, &authority, error)) {
        return NULL;
    }
    if (X509_verify(old, authority.key) != 1) {
        ERR_clear_error();
        error_set(error, ERROR_PROBLEM, "the certificate was not signed by the CA on this host");
        error_hint(error, "renew it with the CA that signed it");
        return NULL;
    }
    return certificate_make_node(&authority, &identity, X509_get0_pubkey(old),
                                 validity_lasting(seconds != 0 ? seconds : validity_seconds(validity), validity.from),
                                 error);
}
