#include "certs/cert_records.h"

#include "base/files.h"
#include "certs/file_names.h"
#include "certs/pem.h"

#include <inttypes.h>

static const char *const DIRECTORIES[] = {"", ISSUED_DIRECTORY, REVOKED_DIRECTORY, TOKENS_DIRECTORY};

char *cert_records_path(const char *data_dir, const char *directory, const Identity *identity)
{
    g_autofree char *label = identity_label(identity);

    return g_build_filename(data_dir, CERTS_DIRECTORY, directory, label, NULL);
}

bool cert_records_write(const char *data_dir, const char *directory, const Identity *identity, const char *text,
                        GError **error)
{
    g_autofree char *path = cert_records_path(data_dir, directory, identity);
    g_autofree char *parent = g_path_get_dirname(path);

    return directory_make(parent, error) && file_replace(path, text, strlen(text), error);
}

bool cert_records_note_issued(const char *data_dir, const Identity *identity, const X509 *certificate, GError **error)
{
    g_autofree char *text = pem_format_certificate(certificate);

    return cert_records_write(data_dir, ISSUED_DIRECTORY, identity, text, error);
}

bool cert_records_has_issued(const char *data_dir, const Identity *identity)
{
    g_autofree char *path = cert_records_path(data_dir, ISSUED_DIRECTORY, identity);

    return file_exists(path, NULL);
}

bool cert_records_has(const char *data_dir, const Identity *identity)
{
    bool has = false;

    for (size_t i = 0; i < G_N_ELEMENTS(DIRECTORIES); i++) {
        g_autofree char *path = cert_records_path(data_dir, DIRECTORIES[i], identity);
        has = has || file_exists(path, NULL);
    }
    return has;
}

Validity cert_records_validity(const char *data_dir, const Identity *identity, bool *is_held)
{
    g_autofree char *directory = identity_directory(data_dir, identity);
    g_autofree char *path = cert_records_path(data_dir, ISSUED_DIRECTORY, identity);
    g_autoptr(X509) held = pem_read_certificate(directory, NODE_CERTIFICATE_FILE, NULL);
    g_autoptr(X509) issued = pem_read_certificate(path, NULL, NULL);
    const bool held_is_newer =
        issued == NULL || (held != NULL && certificate_validity(held).from > certificate_validity(issued).from);
    const X509 *newest = held_is_newer ? held : issued;

    if (is_held != NULL) {
        *is_held = held != NULL && EVP_PKEY_eq(X509_get0_pubkey(held), X509_get0_pubkey(newest)) == 1;
    }
    return newest != NULL ? certificate_validity(newest) : (Validity){0};
}

static int compare_identities(const void *left, const void *right)
{
    const Identity *first = left;
    const Identity *second = right;

    return first->role != second->role ? (int)first->role - (int)second->role : strcmp(first->name, second->name);
}

GArray *cert_records_nodes(const char *data_dir)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GArray *nodes = g_array_new(FALSE, FALSE, sizeof(Identity));

    for (size_t i = 0; i < G_N_ELEMENTS(DIRECTORIES); i++) {
        g_autofree char *path = g_build_filename(data_dir, CERTS_DIRECTORY, DIRECTORIES[i], NULL);
        g_autoptr(GPtrArray) labels = directory_list(path, NULL);
        for (guint k = 0; labels != NULL && k < labels->len; k++) {
            Identity identity;
            if (identity_parse_label(labels->pdata[k], &identity) &&
                g_hash_table_add(seen, identity_label(&identity))) {
                g_array_append_val(nodes, identity);
            }
        }
    }
    g_array_sort(nodes, compare_identities);
    return nodes;
}

bool cert_records_forget(const char *data_dir, const Identity *identity, GError **error)
{
    static const char *const directories[] = {"", ISSUED_DIRECTORY, RENEWED_DIRECTORY, TOKENS_DIRECTORY};
    bool ok = true;

    for (size_t i = 0; ok && i < G_N_ELEMENTS(directories); i++) {
        g_autofree char *path = cert_records_path(data_dir, directories[i], identity);
        ok = directory_remove(path, error);
    }
    return ok;
}

Renewals cert_records_renewals(const char *data_dir, const Identity *identity)
{
    g_autofree char *path = cert_records_path(data_dir, RENEWED_DIRECTORY, identity);
    g_autofree char *text = NULL;
    Renewals renewals = {0};
    char *rest = NULL;

    if (g_file_get_contents(path, &text, NULL, NULL)) {
        renewals.first_from = g_ascii_strtoll(text, &rest, 10);
        renewals.last_from = g_ascii_strtoll(rest, NULL, 10);
    }
    return renewals;
}

bool cert_records_note_renewal(const char *data_dir, const Identity *identity, Validity old, Validity renewed,
                               GError **error)
{
    const Renewals earlier = cert_records_renewals(data_dir, identity);
    const bool continues = earlier.first_from > cert_records_revoked(data_dir, identity);
    g_autofree char *text = g_strdup_printf("%" PRId64 " %" PRId64 "\n",
                                            continues ? MIN(earlier.first_from, old.from) : old.from, renewed.from);

    return cert_records_write(data_dir, RENEWED_DIRECTORY, identity, text, error);
}

int64_t cert_records_revoked(const char *data_dir, const Identity *identity)
{
    g_autofree char *path = cert_records_path(data_dir, REVOKED_DIRECTORY, identity);
    g_autofree char *text = NULL;
    gint64 time = 0;

    if (!file_exists(path, NULL)) {
        return 0;
    }
    return g_file_get_contents(path, &text, NULL, NULL) &&
                   g_ascii_string_to_signed(g_strstrip(text), 10, 1, REVOKED_FOR_EVER, &time, NULL)
               ? time
               : REVOKED_FOR_EVER;
}

bool cert_records_revoke(const char *data_dir, const Identity *identity, int64_t time, GError **error)
{
    const int64_t earlier = cert_records_revoked(data_dir, identity);
    g_autofree char *text = g_strdup_printf("%" PRId64 "\n", earlier != REVOKED_FOR_EVER ? MAX(earlier, time) : time);

    return cert_records_write(data_dir, REVOKED_DIRECTORY, identity, text, error);
}

bool cert_records_check(const char *data_dir, const Identity *identity, Validity validity, GError **error)
{
    const int64_t revoked = cert_records_revoked(data_dir, identity);

    if (revoked == 0 || validity.from > revoked) {
        return true;
    }
    g_autofree char *words = identity_words(identity);
    if (revoked == REVOKED_FOR_EVER) {
        error_set(error, ERROR_PROBLEM, "the record of a revocation of %s cannot be read", words);
        return error_hint(error, "let the hub's user read certs/" REVOKED_DIRECTORY ", or revoke %s again", words);
    }
    g_autofree char *when = validity_format(revoked);
    error_set(error, ERROR_PROBLEM, "the certificate of %s was revoked at %s", words, when);
    return error_hint(error, "for a new one, run this where the CA is: trailhub certs %s %s",
                      role_has_many(identity->role) ? "token" : "issue", words);
}

bool cert_records_check_key(const char *data_dir, const Identity *identity, const X509 *certificate, GError **error)
{
    g_autofree char *path = cert_records_path(data_dir, ISSUED_DIRECTORY, identity);
    g_autoptr(X509) issued = role_has_many(identity->role) ? pem_read_certificate(path, NULL, NULL) : NULL;

    if (issued == NULL || certificate_validity(certificate).from > certificate_validity(issued).from ||
        EVP_PKEY_eq(X509_get0_pubkey(certificate), X509_get0_pubkey(issued)) == 1) {
        return true;
    }
    g_autofree char *words = identity_words(identity);
    error_set(error, ERROR_PROBLEM, "this key of %s has been replaced by an enrolment", words);
    return error_hint(error,
                      "if an enrolment on this host was interrupted, repeat it; otherwise run this where the CA is: "
                      "trailhub certs token %s",
                      words);
}
