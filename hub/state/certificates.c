#include "hub/state/certificates.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "certs/authority.h"
#include "certs/cert_records.h"
#include "certs/file_names.h"
#include "certs/issuer.h"
#include "certs/pem.h"
#include "net/node.h"

enum {
    RENEWAL_RETRY_MS = 60 * 60 * 1000
};

struct HubCerts {
    const char *data_dir;
    bool has_standby;
    Identity identity;
    char *directory; /* the hub's own */
    SSL_CTX *tls;
    char *stamp; /* of the files when they were last read, to notice a change */
    PeerCertificate own;
    Validity authority;
    GHashTable *validities; /* from a node's name to the Validity last seen on its connection, or else on record */
};

static char *stamp_files(const HubCerts *certs)
{
    g_autofree char *own = tls_stamp(certs->data_dir, &certs->identity);

    return g_strconcat(own, authority_is_here(certs->data_dir) ? "with the CA" : "", NULL);
}

/* While one CA replaces another, the file has both. */
static Validity longest_validity(const char *directory)
{
    g_autoptr(Certificates) authorities = pem_read_certificates(directory, AUTHORITY_CERTIFICATE_FILE, NULL);
    Validity longest = {0};

    for (int i = 0; authorities != NULL && i < sk_X509_num(authorities); i++) {
        const Validity validity = certificate_validity(sk_X509_value(authorities, i));
        longest = validity.until > longest.until ? validity : longest;
    }
    return longest;
}

static bool read_files(HubCerts *certs, GError **error)
{
    g_free(certs->stamp);
    certs->stamp = stamp_files(certs);
    SSL_CTX *tls = tls_context_new(certs->data_dir, &certs->identity, error);

    if (tls == NULL) {
        return false;
    }
    if (authority_is_here(certs->data_dir)) {
        tls_allow_guests(tls);
    }
    if (certs->has_standby) {
        tls_allow_other_hub(tls);
    }
    SSL_CTX_free(certs->tls);
    certs->tls = tls;
    certs->own.validity = certificate_validity(SSL_CTX_get0_certificate(tls));
    certs->authority = longest_validity(certs->directory);
    return true;
}

SSL_CTX *hub_certs_tls(HubCerts *certs)
{
    g_autofree char *stamp = stamp_files(certs);
    g_autoptr(GError) failure = NULL;

    if (strcmp(stamp, certs->stamp) != 0 && !read_files(certs, &failure)) {
        log_error("hub", "keeps the certificate that it has", failure);
    }
    return certs->tls;
}

/* Renewing a certificate that expires together with its CA would gain nothing, and would repeat for ever. */
static bool begin_renewal(const HubCerts *certs, PeerCertificate *known)
{
    if (clock_ms() < known->next_try_ms || !validity_is_due(known->validity, validity_now()) ||
        known->validity.until == certs->authority.until || !authority_is_here(certs->data_dir)) {
        return false;
    }
    known->next_try_ms = clock_ms() + RENEWAL_RETRY_MS;
    return true;
}

static void renew_own(HubCerts *certs)
{
    g_autoptr(GError) failure = NULL;

    if (certs->own.validity.until == 0 || !begin_renewal(certs, &certs->own)) {
        return;
    }
    if (issuer_renew(certs->data_dir, &certs->identity, 0, &failure)) {
        log_info("hub", "has renewed its certificate");
    } else {
        log_error("hub", "keeps the certificate that it has", failure);
    }
}

void hub_certs_renew_own(HubCerts *certs)
{
    hub_certs_tls(certs);
    renew_own(certs);
}

HubCerts *hub_certs_new(const Config *config, GError **error)
{
    const char *data_dir = config->data_dir;
    HubCerts *certs = g_new0(HubCerts, 1);

    certs->data_dir = data_dir;
    certs->has_standby = config_has_standby(config);
    certs->identity = identity_of(ROLE_HUB, NULL);
    certs->directory = identity_directory(data_dir, &certs->identity);
    certs->validities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    /* Renew first, because the certificate may have expired while the hub was down. */
    certs->own.validity = cert_records_validity(data_dir, &certs->identity, NULL);
    renew_own(certs);
    if (!read_files(certs, error)) {
        g_clear_pointer(&certs, hub_certs_free);
    }
    return certs;
}

void hub_certs_free(HubCerts *certs)
{
    g_hash_table_unref(certs->validities);
    SSL_CTX_free(certs->tls);
    g_free(certs->stamp);
    g_free(certs->directory);
    g_free(certs);
}

static void remember(HubCerts *certs, const Identity *identity, Validity validity)
{
    g_hash_table_insert(certs->validities, identity_words(identity), g_memdup2(&validity, sizeof validity));
}

static void send_certificate(Connection *conn, const X509 *certificate, const char *authorities)
{
    g_autofree char *text = pem_format_certificate(certificate);
    Pb__Certificate message = PB__CERTIFICATE__INIT;

    message.certificate = text;
    message.authorities = (char *)authorities;
    CONNECTION_SEND(conn, CERTIFICATE, certificate, &message);
}

static void send_renewal(const HubCerts *certs, Connection *conn, PeerCertificate *known)
{
    X509 *shown = connection_peer_certificate(conn);
    g_autoptr(GError) failure = NULL;

    X509_free(known->renewal);
    known->renewal = authority_renew(certs->data_dir, shown, 0, &failure);
    if (known->renewal != NULL &&
        cert_records_note_renewal(certs->data_dir, connection_peer(conn), certificate_validity(shown),
                                  certificate_validity(known->renewal), &failure)) {
        send_certificate(conn, known->renewal, "");
        return;
    }
    g_autofree char *name = identity_words(connection_peer(conn));
    g_autofree char *what = g_strconcat("cannot renew the certificate of ", name, NULL);
    log_error("hub", what, failure);
}

bool hub_certs_check(const HubCerts *certs, const Connection *conn, GError **error)
{
    const X509 *shown = connection_peer_certificate(conn);

    return cert_records_check(certs->data_dir, connection_peer(conn), certificate_validity(shown), error) &&
           cert_records_check_key(certs->data_dir, connection_peer(conn), shown, error);
}

bool hub_certs_check_and_renew(HubCerts *certs, Connection *conn, PeerCertificate *known, GError **error)
{
    const Validity shown = certificate_validity(connection_peer_certificate(conn));

    if (!hub_certs_check(certs, conn, error)) {
        return false;
    }
    if (known->validity.until == 0) {
        known->validity = shown;
        remember(certs, connection_peer(conn), shown);
    }
    if (known->validity.until < validity_now()) {
        g_autofree char *name = identity_words(connection_peer(conn));
        g_autofree char *when = validity_format(known->validity.until);
        error_set(error, ERROR_PROBLEM, "the certificate of %s expired at %s", name, when);
        return error_hint(error, "see `trailhub certs renew --help`");
    }
    if (begin_renewal(certs, known)) {
        send_renewal(certs, conn, known);
    }
    return true;
}

void hub_certs_take_installed(HubCerts *certs, const Connection *conn, PeerCertificate *known)
{
    g_autoptr(X509) renewal = g_steal_pointer(&known->renewal);
    g_autoptr(GError) failure = NULL;

    /* If the key has been replaced meanwhile, the old one must not be recorded again. */
    if (renewal == NULL || !hub_certs_check(certs, conn, NULL)) {
        return;
    }
    known->validity = certificate_validity(renewal);
    remember(certs, connection_peer(conn), known->validity);
    if (!cert_records_note_issued(certs->data_dir, connection_peer(conn), renewal, &failure)) {
        log_error("hub", "cannot record a renewal", failure);
    }
}

bool hub_certs_enrol(HubCerts *certs, Connection *conn, const Pb__Enrolment *request, Identity *identity,
                     GError **error)
{
    g_autoptr(GBytes) secret = g_bytes_new_static(request->secret.data, request->secret.len);
    g_autoptr(GBytes) key = g_bytes_new_static(request->key.data, request->key.len);

    if (!node_identity(request->node, identity, error)) {
        return false;
    }
    g_autoptr(X509) certificate =
        authority_enrol(certs->data_dir, identity, secret, key, validity_seconds(certs->own.validity), error);
    g_autofree char *path = g_build_filename(certs->directory, AUTHORITY_CERTIFICATE_FILE, NULL);
    g_autofree char *authorities = NULL;
    GError *failure = NULL;

    if (certificate == NULL) {
        return false;
    }
    if (!g_file_get_contents(path, &authorities, NULL, &failure)) {
        return error_adopt(error, ERROR_PROBLEM, &failure);
    }
    /* Remove the key that `certs init` made for the node. It could be mistaken for the site's key. */
    g_autofree char *unused = identity_directory(certs->data_dir, identity);
    if (role_has_many(identity->role) && !directory_remove(unused, error)) {
        return false;
    }
    send_certificate(conn, certificate, authorities);
    remember(certs, identity, certificate_validity(certificate));
    return true;
}

static bool check_known(const HubCerts *certs, const Config *config, const Identity *identity, bool was_seen,
                        GError **error)
{
    return was_seen || cert_records_has(certs->data_dir, identity) || node_check_configured(config, identity, error);
}

bool hub_certs_revoke(HubCerts *certs, const Config *config, Pb__Revocation *request, GError **error)
{
    Identity identity = {0};

    if (!node_identity(request->node, &identity, error)) {
        return false;
    }
    g_autofree char *name = identity_words(&identity);
    const Validity *seen = g_hash_table_lookup(certs->validities, name);
    const int64_t now = validity_now();
    /* The clock may have been set back since the certificate was issued. */
    request->time = MAX(now, seen != NULL ? seen->from : 0);
    if (!check_known(certs, config, &identity, seen != NULL, error) ||
        !cert_records_revoke(certs->data_dir, &identity, request->time, error)) {
        return false;
    }
    log_info("hub", "has revoked the certificates of %s", name);
    remember(certs, &identity, (Validity){0});
    return !request->retire || cert_records_forget(certs->data_dir, &identity, error);
}

void hub_certs_forget_seen(HubCerts *certs, const Identity *identity)
{
    g_autofree char *words = identity_words(identity);

    g_hash_table_remove(certs->validities, words);
}

static void add_expiry(Pb__Status *status, const char *name, Validity validity)
{
    if (validity_is_ending(validity, validity_now())) {
        Pb__Expiry *expiry = MESSAGE_NEW(expiry);
        expiry->node = g_strdup(name);
        expiry->time = validity.until;
        MESSAGE_APPEND(status, expiries, expiry);
    }
}

static void add_node_expiry(HubCerts *certs, Pb__Status *status, const Identity *identity)
{
    g_autofree char *who = identity_words(identity);

    if (!g_hash_table_contains(certs->validities, who)) {
        remember(certs, identity, cert_records_validity(certs->data_dir, identity, NULL));
    }
    add_expiry(status, who, *(const Validity *)g_hash_table_lookup(certs->validities, who));
}

void hub_certs_list_expiries(HubCerts *certs, const Config *config, Pb__Status *status)
{
    g_autoptr(GArray) nodes = nodes_of_config(config);

    add_expiry(status, "the CA", certs->authority);
    add_expiry(status, "hub", certs->own.validity);
    for (guint i = 0; i < nodes->len; i++) {
        const Identity *identity = &g_array_index(nodes, Identity, i);
        if (identity->role != ROLE_HUB) {
            add_node_expiry(certs, status, identity);
        }
    }
}
