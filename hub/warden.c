#include "hub/warden.h"

#include "base/clock.h"
#include "base/files.h"
#include "base/log.h"
#include "certs/authority.h"
#include "certs/issuer.h"
#include "certs/layout.h"
#include "certs/pem.h"
#include "certs/records.h"
#include "proto/node.h"

enum {
    RENEWAL_RETRY_MS = 60 * 60 * 1000
};

struct Warden {
    const char *data_dir;
    Identity identity;
    char *directory; /* the hub's own */
    SSL_CTX *tls;
    char *stamp; /* of the files, when they were last read */
    Pass own;
    Validity authority;
    GHashTable *validities; /* from a node's words to the Validity last seen on its link, or else on record */
};

static char *stamp_files(const Warden *warden)
{
    g_autofree char *own = tls_stamp(warden->data_dir, &warden->identity);

    return g_strconcat(own, authority_is_here(warden->data_dir) ? "with the CA" : "", NULL);
}

/* While one CA takes over from another, the file has both. */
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

static bool read_files(Warden *warden, GError **error)
{
    g_free(warden->stamp);
    warden->stamp = stamp_files(warden);
    SSL_CTX *tls = tls_context_new(warden->data_dir, &warden->identity, error);

    if (tls == NULL) {
        return false;
    }
    if (authority_is_here(warden->data_dir)) {
        tls_admit_guests(tls);
    }
    SSL_CTX_free(warden->tls);
    warden->tls = tls;
    warden->own.validity = certificate_validity(SSL_CTX_get0_certificate(tls));
    warden->authority = longest_validity(warden->directory);
    return true;
}

SSL_CTX *warden_tls(Warden *warden)
{
    g_autofree char *stamp = stamp_files(warden);
    g_autoptr(GError) failure = NULL;

    if (strcmp(stamp, warden->stamp) != 0 && !read_files(warden, &failure)) {
        log_error("hub", "keeps the certificate that it has", failure);
    }
    return warden->tls;
}

/* A certificate that ends with its CA would be renewed again and again, and gain nothing. */
static bool begin_renewal(const Warden *warden, Pass *pass)
{
    if (clock_ms() < pass->next_try_ms || !validity_is_due(pass->validity, validity_now()) ||
        pass->validity.until == warden->authority.until || !authority_is_here(warden->data_dir)) {
        return false;
    }
    pass->next_try_ms = clock_ms() + RENEWAL_RETRY_MS;
    return true;
}

static void renew_own(Warden *warden)
{
    g_autoptr(GError) failure = NULL;

    if (warden->own.validity.until == 0 || !begin_renewal(warden, &warden->own)) {
        return;
    }
    if (issuer_renew(warden->data_dir, &warden->identity, 0, &failure)) {
        log_info("hub", "has renewed its certificate");
    } else {
        log_error("hub", "keeps the certificate that it has", failure);
    }
}

void warden_review_own(Warden *warden)
{
    warden_tls(warden);
    renew_own(warden);
}

Warden *warden_new(const char *data_dir, GError **error)
{
    Warden *warden = g_new0(Warden, 1);

    warden->data_dir = data_dir;
    warden->identity = identity_of(ROLE_HUB, NULL);
    warden->directory = identity_directory(data_dir, &warden->identity);
    warden->validities = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    /* First, since it may have expired while the hub was down. */
    warden->own.validity = records_validity(data_dir, &warden->identity, NULL);
    renew_own(warden);
    if (!read_files(warden, error)) {
        g_clear_pointer(&warden, warden_free);
    }
    return warden;
}

void warden_free(Warden *warden)
{
    g_hash_table_unref(warden->validities);
    SSL_CTX_free(warden->tls);
    g_free(warden->stamp);
    g_free(warden->directory);
    g_free(warden);
}

void pass_clear(Pass *pass)
{
    g_clear_pointer(&pass->renewal, X509_free);
}

static void remember(Warden *warden, const Identity *identity, Validity validity)
{
    g_hash_table_insert(warden->validities, identity_words(identity), g_memdup2(&validity, sizeof validity));
}

static void send_certificate(Link *link, const X509 *certificate, const char *authorities)
{
    g_autofree char *text = pem_format_certificate(certificate);
    Pb__Certificate message = PB__CERTIFICATE__INIT;

    message.certificate = text;
    message.authorities = (char *)authorities;
    LINK_SEND(link, CERTIFICATE, certificate, &message);
}

static void offer_renewal(const Warden *warden, Link *link, Pass *pass)
{
    g_autoptr(GError) failure = NULL;

    pass_clear(pass);
    pass->renewal = authority_renew(warden->data_dir, link_peer_certificate(link), 0, &failure);
    if (pass->renewal != NULL) {
        send_certificate(link, pass->renewal, "");
        return;
    }
    g_autofree char *words = identity_words(link_peer(link));
    g_autofree char *what = g_strconcat("cannot renew the certificate of ", words, NULL);
    log_error("hub", what, failure);
}

bool warden_check(const Warden *warden, const Link *link, GError **error)
{
    const X509 *shown = link_peer_certificate(link);

    return records_check(warden->data_dir, link_peer(link), certificate_validity(shown), error) &&
           records_check_key(warden->data_dir, link_peer(link), shown, error);
}

bool warden_review(Warden *warden, Link *link, Pass *pass, GError **error)
{
    const Validity shown = certificate_validity(link_peer_certificate(link));

    if (!warden_check(warden, link, error)) {
        return false;
    }
    if (pass->validity.until == 0) {
        pass->validity = shown;
        remember(warden, link_peer(link), shown);
    }
    if (pass->validity.until < validity_now()) {
        g_autofree char *words = identity_words(link_peer(link));
        g_autofree char *when = validity_format(pass->validity.until);
        error_set(error, ERROR_PROBLEM, "the certificate of %s expired at %s", words, when);
        return error_hint(error, "see `trailhub certs renew --help`");
    }
    if (begin_renewal(warden, pass)) {
        offer_renewal(warden, link, pass);
    }
    return true;
}

void warden_take_installed(Warden *warden, const Link *link, Pass *pass)
{
    g_autoptr(X509) renewal = g_steal_pointer(&pass->renewal);
    g_autoptr(GError) failure = NULL;

    /* A key that has been replaced meanwhile must not get back on record. */
    if (renewal == NULL || !warden_check(warden, link, NULL)) {
        return;
    }
    pass->validity = certificate_validity(renewal);
    remember(warden, link_peer(link), pass->validity);
    if (!records_note_issued(warden->data_dir, link_peer(link), renewal, &failure)) {
        log_error("hub", "cannot record a renewal", failure);
    }
}

static GBytes *bytes_of(ProtobufCBinaryData data)
{
    return g_bytes_new_static(data.data, data.len);
}

bool warden_enrol(Warden *warden, Link *link, const Pb__Enrolment *request, Identity *identity, GError **error)
{
    g_autoptr(GBytes) secret = bytes_of(request->secret);
    g_autoptr(GBytes) key = bytes_of(request->key);

    if (!node_identity(request->node, identity, error)) {
        return false;
    }
    g_autoptr(X509) certificate =
        authority_enrol(warden->data_dir, identity, secret, key, validity_seconds(warden->own.validity), error);
    g_autofree char *path = g_build_filename(warden->directory, AUTHORITY_CERTIFICATE_FILE, NULL);
    g_autofree char *authorities = NULL;
    GError *failure = NULL;

    if (certificate == NULL) {
        return false;
    }
    if (!g_file_get_contents(path, &authorities, NULL, &failure)) {
        return error_adopt(error, ERROR_PROBLEM, &failure);
    }
    /* The key that `certs init` made for the node would be taken for the site's. */
    g_autofree char *spare = identity_directory(warden->data_dir, identity);
    if (role_has_many(identity->role) && !directory_remove(spare, error)) {
        return false;
    }
    send_certificate(link, certificate, authorities);
    remember(warden, identity, certificate_validity(certificate));
    return true;
}

static bool check_known(const Warden *warden, const Config *config, const Identity *identity, bool was_seen,
                        GError **error)
{
    if (was_seen || !role_has_many(identity->role) || records_has(warden->data_dir, identity)) {
        return true;
    }
    return identity->role == ROLE_CAPTURE ? config_source(config, identity->name, error) != NULL
                                          : config_spoke(config, identity->name, error) != NULL;
}

bool warden_revoke(Warden *warden, const Config *config, Pb__Revocation *request, GError **error)
{
    Identity identity = {0};

    if (!node_identity(request->node, &identity, error)) {
        return false;
    }
    g_autofree char *words = identity_words(&identity);
    const Validity *seen = g_hash_table_lookup(warden->validities, words);
    const int64_t now = validity_now();
    /* The clock may have been put back since that began. */
    request->time = MAX(now, seen != NULL ? seen->from : 0);
    if (!check_known(warden, config, &identity, seen != NULL, error) ||
        !records_revoke(warden->data_dir, &identity, request->time, error)) {
        return false;
    }
    log_info("hub", "has revoked the certificates of %s", words);
    remember(warden, &identity, (Validity){0});
    return !request->retire || records_forget(warden->data_dir, &identity, error);
}

static void add_expiry(Pb__Status *status, const char *words, Validity validity)
{
    if (validity_is_ending(validity, validity_now())) {
        Pb__Expiry *expiry = MESSAGE_NEW(expiry);
        expiry->node = g_strdup(words);
        expiry->time = validity.until;
        MESSAGE_APPEND(status, expiries, expiry);
    }
}

static void add_node(Warden *warden, Pb__Status *status, Role role, const char *name)
{
    const Identity identity = identity_of(role, name);
    g_autofree char *words = identity_words(&identity);

    if (!g_hash_table_contains(warden->validities, words)) {
        remember(warden, &identity, records_validity(warden->data_dir, &identity, NULL));
    }
    add_expiry(status, words, *(const Validity *)g_hash_table_lookup(warden->validities, words));
}

void warden_list_expiries(Warden *warden, const Config *config, Pb__Status *status)
{
    add_expiry(status, "the CA", warden->authority);
    add_expiry(status, "hub", warden->own.validity);
    add_node(warden, status, ROLE_OPERATOR, NULL);
    for (guint i = 0; i < config->sources->len; i++) {
        add_node(warden, status, ROLE_CAPTURE, ((const ConfigSource *)config->sources->pdata[i])->name);
    }
    for (guint i = 0; i < config->spokes->len; i++) {
        add_node(warden, status, ROLE_SPOKE, ((const ConfigSpoke *)config->spokes->pdata[i])->name);
    }
}
