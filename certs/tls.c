#include "certs/tls.h"

#include "certs/file_names.h"
#include "certs/pem.h"

#include <openssl/x509v3.h>
#include <sys/stat.h>

#define ELSEWHERE_HINT "or on another host, run `trailhub enrol TOKEN`, or copy this node's directory"

enum {
    CHAIN_MAX_BYTES = 32 << 10,
    TLS_NOT_PINNED = X509_V_ERR_APPLICATION_VERIFICATION,
};

/* The hub is identified by the role in its certificate, so agents may connect to it by any name or address. */
static int verify_hub(int trusted, X509_STORE_CTX *check)
{
    Identity peer;

    if (!trusted || X509_STORE_CTX_get_error_depth(check) > 0) {
        return trusted;
    }
    if (!certificate_identity(X509_STORE_CTX_get_current_cert(check), &peer, NULL) || peer.role != ROLE_HUB) {
        X509_STORE_CTX_set_error(check, X509_V_ERR_INVALID_PURPOSE);
        return 0;
    }
    return 1;
}

static int verify_peer(int trusted, X509_STORE_CTX *check)
{
    const SSL *ssl = X509_STORE_CTX_get_ex_data(check, SSL_get_ex_data_X509_STORE_CTX_idx());

    return SSL_is_server(ssl) == 1 ? trusted : verify_hub(trusted, check);
}

static SSL_CTX *context_new(Role role, GError **error)
{
    g_autoptr(SSL_CTX) context = SSL_CTX_new(role == ROLE_HUB ? TLS_method() : TLS_client_method());

    if (context == NULL || !SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) ||
        !SSL_CTX_set_num_tickets(context, 0)) {
        openssl_error(error, "cannot set up TLS");
        return NULL;
    }
    SSL_CTX_set_max_cert_list(context, CHAIN_MAX_BYTES);
    SSL_CTX_set_options(context, SSL_OP_NO_TICKET);
    SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
    /* The peer has the CA's certificate already, and would only spend time parsing it again. */
    SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT, verify_peer);
    return g_steal_pointer(&context);
}

static bool load_trust(SSL_CTX *context, const char *directory, GError **error)
{
    g_autoptr(Certificates) authorities = pem_read_certificates(directory, AUTHORITY_CERTIFICATE_FILE, error);
    X509_STORE *store = SSL_CTX_get_cert_store(context);

    if (authorities == NULL) {
        return false;
    }
    /* An organisation's own CA is rarely a root CA. */
    X509_STORE_set_flags(store, X509_V_FLAG_PARTIAL_CHAIN);
    for (int i = 0; i < sk_X509_num(authorities); i++) {
        if (!X509_STORE_add_cert(store, sk_X509_value(authorities, i))) {
            return openssl_error(error, "cannot trust %s/" AUTHORITY_CERTIFICATE_FILE, directory);
        }
    }
    return true;
}

/* Except for the hub, the CA issues no second certificate while the first is valid. So that must be revoked first. */
static bool hint_reissue(const Identity *identity, bool has_expired, GError **error)
{
    g_autofree char *words = identity_words(identity);

    if (has_expired || identity->role == ROLE_HUB) {
        return error_hint(error, "where the CA is: trailhub certs issue %s; " ELSEWHERE_HINT, words);
    }
    return error_hint(error, "where the CA is: trailhub certs revoke %s; trailhub certs issue %s; " ELSEWHERE_HINT,
                      words, words);
}

static bool check_holder(const X509 *certificate, const Identity *identity, GError **error)
{
    Identity holder;

    if (!certificate_identity(certificate, &holder, error)) {
        return false;
    }
    if (!identity_equal(&holder, identity)) {
        error_set(error, ERROR_PROBLEM, "the certificate is for OU=%s, CN=%s, not OU=%s, CN=%s", role_name(holder.role),
                  holder.name, role_name(identity->role), identity->name);
        return hint_reissue(identity, false, error);
    }
    return true;
}

/* Checks our own certificate as the peer will. The peer's refusal would only be a TLS alert, without a reason. */
static bool check_trusted(const SSL_CTX *context, X509 *certificate, Certificates *chain, const Identity *identity,
                          GError **error)
{
    g_autoptr(X509_STORE_CTX) check = X509_STORE_CTX_new();

    if (check == NULL || !X509_STORE_CTX_init(check, SSL_CTX_get_cert_store(context), certificate, chain) ||
        !X509_STORE_CTX_set_default(check, identity->role == ROLE_HUB ? "ssl_server" : "ssl_client")) {
        return openssl_error(error, "cannot check the certificate");
    }
    if (X509_verify_cert(check) == 1) {
        return true;
    }
    const int cause = X509_STORE_CTX_get_error(check);
    openssl_error(error, "%s", X509_verify_cert_error_string(cause));
    return cause == X509_V_ERR_CERT_NOT_YET_VALID ? error_hint(error, "check this host's clock")
                                                  : hint_reissue(identity, cause == X509_V_ERR_CERT_HAS_EXPIRED, error);
}

static bool use_own(SSL_CTX *context, const char *directory, const Identity *identity, X509 *certificate,
                    Certificates *chain, GError **error)
{
    if (!check_holder(certificate, identity, error) || !check_trusted(context, certificate, chain, identity, error)) {
        return error_prefix(error, "%s/" NODE_CERTIFICATE_FILE ": ", directory);
    }
    g_autoptr(EVP_PKEY) key = pem_read_key(directory, NODE_KEY_FILE, certificate, error);
    return key != NULL && (SSL_CTX_use_cert_and_key(context, certificate, key, chain, 1) ||
                           openssl_error(error, "cannot use %s/" NODE_CERTIFICATE_FILE, directory));
}

bool tls_check_certificate(const char *directory, const Identity *identity, X509 *certificate, GError **error)
{
    g_autoptr(SSL_CTX) context = context_new(identity->role, error);

    return context != NULL && load_trust(context, directory, error) &&
           use_own(context, directory, identity, certificate, NULL, error);
}

char *tls_stamp(const char *data_dir, const Identity *identity)
{
    static const char *const files[] = {NODE_CERTIFICATE_FILE, NODE_KEY_FILE, AUTHORITY_CERTIFICATE_FILE};
    g_autofree char *directory = identity_directory(data_dir, identity);
    GString *stamp = g_string_new(NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(files); i++) {
        g_autofree char *path = g_build_filename(directory, files[i], NULL);
        struct stat status = {0};
        (void)stat(path, &status);
        g_string_append_printf(stamp, "%ju %jd.%ld ", (uintmax_t)status.st_ino, (intmax_t)status.st_ctim.tv_sec,
                               status.st_ctim.tv_nsec);
    }
    return g_string_free(stamp, FALSE);
}

void tls_allow_guests(SSL_CTX *context)
{
    SSL_CTX_set_verify(context, SSL_VERIFY_PEER, NULL);
}

/* A hub's certificate is issued for a server, but a hub also connects to its standby with it. */
static int verify_client(int trusted, X509_STORE_CTX *check)
{
    Identity peer;

    if (X509_STORE_CTX_get_error(check) != X509_V_ERR_INVALID_PURPOSE ||
        !certificate_identity(X509_STORE_CTX_get0_cert(check), &peer, NULL) || peer.role != ROLE_HUB ||
        X509_check_purpose(X509_STORE_CTX_get_current_cert(check), X509_PURPOSE_SSL_SERVER,
                           X509_STORE_CTX_get_error_depth(check) > 0) != 1) {
        return trusted;
    }
    X509_STORE_CTX_set_error(check, X509_V_OK);
    return 1;
}

void tls_allow_other_hub(SSL_CTX *context)
{
    SSL_CTX_set_verify(context, SSL_CTX_get_verify_mode(context), verify_client);
}

static int verify_pin(X509_STORE_CTX *check, void *wanted)
{
    const Pin shown = certificate_pin(X509_STORE_CTX_get0_cert(check));
    const bool matches = memcmp(&shown, wanted, sizeof shown) == 0;

    X509_STORE_CTX_set_error(check, matches ? X509_V_OK : TLS_NOT_PINNED);
    return matches;
}

SSL_CTX *tls_guest_context_new(const Pin *pin, GError **error)
{
    SSL_CTX *context = context_new(ROLE_GUEST, error);

    if (context != NULL) {
        SSL_CTX_set_cert_verify_callback(context, verify_pin, (void *)pin);
    }
    return context;
}

const char *tls_verify_error_text(long result)
{
    return result == TLS_NOT_PINNED ? "it is not the hub that the token names" : X509_verify_cert_error_string(result);
}

SSL_CTX *tls_context_new(const char *data_dir, const Identity *identity, GError **error)
{
    g_autofree char *directory = identity_directory(data_dir, identity);
    g_autoptr(GError) failure = NULL;
    g_autoptr(SSL_CTX) context = context_new(identity->role, &failure);
    g_autoptr(Certificates) chain = context != NULL && load_trust(context, directory, &failure)
                                        ? pem_read_certificates(directory, NODE_CERTIFICATE_FILE, &failure)
                                        : NULL;
    g_autoptr(X509) certificate = chain != NULL ? sk_X509_shift(chain) : NULL;

    if (certificate != NULL && use_own(context, directory, identity, certificate, chain, &failure)) {
        return g_steal_pointer(&context);
    }
    if (error_is(failure, ERROR_RETRY)) {
        error_hint(&failure, "where the CA is: trailhub certs init; " ELSEWHERE_HINT);
    }
    error_pass(error, &failure);
    return NULL;
}

bool tls_peer_identity(const SSL *ssl, Identity *identity, GError **error)
{
    const X509 *certificate = SSL_get0_peer_certificate(ssl);

    if (certificate == NULL && SSL_is_server(ssl) == 1) {
        *identity = identity_of(ROLE_GUEST, NULL);
        return true;
    }
    if (certificate == NULL || SSL_get_verify_result(ssl) != X509_V_OK) {
        return error_set(error, ERROR_PROBLEM, "the peer has shown no certificate from our CA");
    }
    return certificate_identity(certificate, identity, error);
}
