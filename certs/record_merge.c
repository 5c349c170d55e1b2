#include "certs/record_merge.h"

#include "base/files.h"
#include "certs/cert_records.h"
#include "certs/enrolment_tokens.h"
#include "certs/file_names.h"
#include "certs/pem.h"
#include "proto/message.h"

#include <sys/stat.h>

char *record_merge_stamp(const char *data_dir)
{
    static const char *const directories[] = {ISSUED_DIRECTORY, REVOKED_DIRECTORY, TOKENS_DIRECTORY};
    GString *stamp = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
        g_autofree char *path = g_build_filename(data_dir, CERTS_DIRECTORY, directories[i], NULL);
        struct stat status = {0};
        (void)stat(path, &status);
        g_string_append_printf(stamp, "%jd.%ld ", (intmax_t)status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
    }
    return g_string_free(stamp, FALSE);
}

/* NULL if there is none. */
static char *read_issued_text(const char *data_dir, const Identity *identity)
{
    g_autofree char *path = cert_records_path(data_dir, ISSUED_DIRECTORY, identity);
    char *text = NULL;

    return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

void record_merge_read(const char *data_dir, const Identity *identity, Pb__NodeRecord *record)
{
    g_autofree char *directory = identity_directory(data_dir, identity);
    const int64_t revoked = cert_records_revoked(data_dir, identity);

    /* A record that cannot be read is a fault of this host. The other hub could never recover from a copy of it. */
    record->revoked = revoked != REVOKED_FOR_EVER ? revoked : 0;
    record->token = tokens_read(data_dir, identity);
    message_take_text(&record->issued, read_issued_text(data_dir, identity));
    record->is_retired =
        record->revoked != 0 && record->token == NULL && record->issued[0] == '\0' && !file_exists(directory, NULL);
}

static bool has_used_token(const Pb__TokenRecord *token, const X509 *certificate)
{
    g_autoptr(GBytes) key = key_encode(X509_get0_pubkey(certificate));
    g_autofree char *hash = g_compute_checksum_for_bytes(G_CHECKSUM_SHA256, key);

    return token != NULL && strcmp(token->key_sha256, hash) == 0;
}

static X509 *read_issued(const char *data_dir, const Identity *identity)
{
    g_autofree char *path = cert_records_path(data_dir, ISSUED_DIRECTORY, identity);

    return pem_read_certificate(path, NULL, NULL);
}

/* This hub did not know of the revocation. So it may since have accepted a token, or renewed a certificate, that the
 * revocation covers. The revocation is moved forward to cover the results too. */
static bool merge_revocation(const char *data_dir, const Identity *identity, int64_t time, GError **error)
{
    if (time <= cert_records_revoked(data_dir, identity) || time >= REVOKED_FOR_EVER) {
        return true;
    }
    g_autoptr(Pb__TokenRecord) token = tokens_read(data_dir, identity);
    g_autoptr(X509) issued = read_issued(data_dir, identity);
    const Renewals renewals = cert_records_renewals(data_dir, identity);

    if (issued != NULL && has_used_token(token, issued) && token->made <= time) {
        time = MAX(time, certificate_validity(issued).from);
    }
    if (renewals.first_from <= time) {
        time = MAX(time, renewals.last_from);
    }
    return cert_records_revoke(data_dir, identity, time, error);
}

/* As after an enrolment at this hub, the key that `certs init` made could be mistaken for the site's. */
static bool remove_replaced_key(const char *data_dir, const Identity *identity, GError **error)
{
    g_autofree char *directory = identity_directory(data_dir, identity);
    g_autoptr(X509) held = pem_read_certificate(directory, NODE_CERTIFICATE_FILE, NULL);

    return held == NULL || cert_records_check_key(data_dir, identity, held, NULL) || directory_remove(directory, error);
}

static bool merge_issued(const char *data_dir, const Identity *identity, const char *text, GError **error)
{
    g_autofree char *own_text = read_issued_text(data_dir, identity);
    g_autoptr(X509) theirs =
        text[0] != '\0' && g_strcmp0(text, own_text) != 0 ? pem_parse_certificate(text, NULL) : NULL;

    if (theirs == NULL) {
        return true;
    }
    g_autoptr(X509) own = read_issued(data_dir, identity);
    g_autoptr(Pb__TokenRecord) token = tokens_read(data_dir, identity);
    const int64_t from = certificate_validity(theirs).from;
    const int64_t own_from = own != NULL ? certificate_validity(own).from : 0;
    /* Certificates are backdated, so two enrolments can give the same time. The token knows which key was the last. */
    const bool is_newer = from > own_from || (own != NULL && from == own_from && has_used_token(token, theirs) &&
                                              !has_used_token(token, own));

    if (!is_newer || from <= cert_records_revoked(data_dir, identity)) {
        return true;
    }
    return cert_records_note_issued(data_dir, identity, theirs, error) &&
           remove_replaced_key(data_dir, identity, error);
}

/* What was made for the node after its revocation belongs to a new node of that name. */
static bool merge_retirement(const char *data_dir, const Identity *identity, GError **error)
{
    const int64_t revoked = cert_records_revoked(data_dir, identity);
    const Validity newest = cert_records_validity(data_dir, identity, NULL);
    g_autoptr(Pb__TokenRecord) token = tokens_read(data_dir, identity);
    const int64_t last_made = MAX(newest.from, token != NULL ? token->made : 0);

    return last_made == 0 || last_made > revoked || revoked == REVOKED_FOR_EVER ||
           cert_records_forget(data_dir, identity, error);
}

bool record_merge(const char *data_dir, const Identity *identity, const Pb__NodeRecord *theirs, bool yields,
                  GError **error)
{
    return merge_revocation(data_dir, identity, theirs->revoked, error) &&
           (theirs->token == NULL || tokens_merge(data_dir, identity, theirs->token, yields, error)) &&
           merge_issued(data_dir, identity, theirs->issued, error) &&
           (!theirs->is_retired || merge_retirement(data_dir, identity, error));
}
