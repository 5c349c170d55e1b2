#include "certs/pem.h"
#include "certs/tls.h"
#include "tests/unit/certs/support.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(SSL, SSL_free)

typedef struct {
    bool connected;
    int reason; /* OpenSSL's, from the end that refused */
    Identity client;
    Identity server;
} Outcome;

static SSL_CTX *context_for(const Scratch *scratch, Role role, const char *name)
{
    const Identity identity = identity_of(role, name);
    g_autoptr(GError) error = NULL;
    SSL_CTX *context = tls_context_new(scratch, &identity, &error);

    cr_assert_not_null(context, "%s", error->message);
    cr_assert_eq(ERR_peek_error(), 0);
    return context;
}

/* A peer that checks nothing, and shows `credential` unless that is NULL. */
static SSL_CTX *careless_context(const Credential *credential)
{
    SSL_CTX *context = SSL_CTX_new(TLS_method());

    cr_assert(credential == NULL ||
              SSL_CTX_use_cert_and_key(context, credential->certificate, credential->key, NULL, 1));
    return context;
}

static Outcome handshake(SSL_CTX *client_context, SSL_CTX *server_context)
{
    g_autoptr(SSL) client = SSL_new(client_context);
    g_autoptr(SSL) server = SSL_new(server_context);
    BIO *client_end = NULL;
    BIO *server_end = NULL;
    Outcome outcome = {0};

    cr_assert(BIO_new_bio_pair(&client_end, 0, &server_end, 0));
    SSL_set_bio(client, client_end, client_end);
    SSL_set_bio(server, server_end, server_end);
    SSL_set_connect_state(client);
    SSL_set_accept_state(server);
    for (int turn = 0; turn < 8 && ERR_peek_error() == 0; turn++) {
        SSL_do_handshake(turn % 2 == 0 ? client : server);
    }
    outcome.reason = ERR_GET_REASON(ERR_peek_last_error());
    ERR_clear_error();
    outcome.connected = SSL_is_init_finished(client) && SSL_is_init_finished(server);
    if (outcome.connected) {
        cr_assert_eq(BIO_ctrl_pending(client_end), 0, "the hub sent a session ticket");
        outcome.connected =
            tls_peer_identity(server, &outcome.client, NULL) && tls_peer_identity(client, &outcome.server, NULL);
    }
    return outcome;
}

static void assert_handshake_fails(SSL_CTX *client, SSL_CTX *server, int reason)
{
    const Outcome outcome = handshake(client, server);

    cr_assert_not(outcome.connected);
    cr_assert_eq(outcome.reason, reason, "the reason was %d", outcome.reason);
}

static void sign_again(const Scratch *scratch, X509 *certificate)
{
    g_auto(Credential) authority = scratch_credential(scratch, "ca");

    cr_assert_gt(X509_sign(certificate, authority.key, EVP_sha256()), 0);
}

/* Stores spoke eu's certificate after a change. */
static void replace_certificate(const Scratch *scratch, X509 *certificate)
{
    g_autofree char *directory = scratch_path(scratch, "spoke-eu");

    sign_again(scratch, certificate);
    cr_assert(pem_write_certificate(directory, "tls.crt", certificate, NULL));
}

static void replace_key(const Scratch *scratch, const EVP_PKEY *key, const char *prologue, const EVP_CIPHER *cipher)
{
    g_autofree char *path = scratch_path(scratch, "spoke-eu/tls.key");
    g_autoptr(BIO) file = BIO_new_file(path, "w");

    BIO_puts(file, prologue);
    cr_assert(PEM_write_bio_PrivateKey_traditional(file, key, cipher, NULL, 0, NULL, "passphrase"));
}

static void assert_context_fails(const Scratch *scratch, ErrorCode code, const char *expected)
{
    const Identity identity = identity_of(ROLE_SPOKE, "eu");
    g_autoptr(GError) error = NULL;

    cr_assert_null(tls_context_new(scratch, &identity, &error));
    assert_error(error, code, expected);
    cr_assert_eq(ERR_peek_error(), 0);
}

static void copy_file(const Scratch *from, const char *from_path, const Scratch *to, const char *to_path)
{
    g_autofree char *text = scratch_read(from, from_path);

    scratch_write(to, to_path, text);
}

Test(tls, tells_each_end_who_the_other_is)
{
    const Identity clients[] = {identity_of(ROLE_SPOKE, "eu"), identity_of(ROLE_CAPTURE, "hq"),
                                identity_of(ROLE_OPERATOR, NULL)};
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_autoptr(SSL_CTX) hub = context_for(scratch, ROLE_HUB, NULL);

    for (size_t i = 0; i < G_N_ELEMENTS(clients); i++) {
        g_autoptr(SSL_CTX) client = context_for(scratch, clients[i].role, clients[i].name);
        const Outcome outcome = handshake(client, hub);

        cr_assert(outcome.connected);
        cr_assert_eq(outcome.server.role, ROLE_HUB);
        cr_assert_eq(outcome.client.role, clients[i].role);
        cr_assert_str_eq(outcome.client.name, clients[i].name);
    }
}

Test(tls, refuses_a_client_without_a_certificate)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_autoptr(SSL_CTX) hub = context_for(scratch, ROLE_HUB, NULL);
    g_autoptr(SSL_CTX) client = careless_context(NULL);

    assert_handshake_fails(client, hub, SSL_R_PEER_DID_NOT_RETURN_A_CERTIFICATE);
}

Test(tls, refuses_a_foreign_ca_at_either_end)
{
    g_autoptr(Scratch) ours = scratch_new_issued();
    g_autoptr(Scratch) theirs = scratch_new_issued();
    g_auto(Credential) foreign = scratch_credential(theirs, "spoke-eu");
    g_autoptr(SSL_CTX) hub = context_for(ours, ROLE_HUB, NULL);
    g_autoptr(SSL_CTX) careless = careless_context(&foreign);
    g_autoptr(SSL_CTX) careful = context_for(theirs, ROLE_SPOKE, "eu");

    assert_handshake_fails(careless, hub, SSL_R_CERTIFICATE_VERIFY_FAILED);
    assert_handshake_fails(careful, hub, SSL_R_CERTIFICATE_VERIFY_FAILED);
}

Test(tls, refuses_version_1_2)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_auto(Credential) spoke = scratch_credential(scratch, "spoke-eu");
    g_autoptr(SSL_CTX) hub = context_for(scratch, ROLE_HUB, NULL);
    g_autoptr(SSL_CTX) client = careless_context(&spoke);

    SSL_CTX_set_max_proto_version(client, TLS1_2_VERSION);
    assert_handshake_fails(client, hub, SSL_R_UNSUPPORTED_PROTOCOL);
}

Test(tls, refuses_a_spoke_that_poses_as_the_hub_even_if_its_ca_lets_it_serve)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_auto(Credential) spoke = scratch_credential(scratch, "spoke-eu");
    g_autoptr(SSL_CTX) capture = context_for(scratch, ROLE_CAPTURE, "hq");
    g_autoptr(SSL_CTX) impostor = careless_context(&spoke);

    assert_handshake_fails(capture, impostor, SSL_R_CERTIFICATE_VERIFY_FAILED);

    X509_EXTENSION_free(
        X509_delete_ext(spoke.certificate, X509_get_ext_by_NID(spoke.certificate, NID_ext_key_usage, -1)));
    sign_again(scratch, spoke.certificate);
    assert_handshake_fails(capture, impostor, SSL_R_CERTIFICATE_VERIFY_FAILED);
}

Test(tls, finds_no_identity_in_a_certificate_with_two_roles_or_a_bad_name)
{
    const char *const subjects[][3] = {{"spoke", "operator", "eu"}, {"spoke", NULL, "../eu"}, {"admin", NULL, "eu"}};

    for (size_t i = 0; i < G_N_ELEMENTS(subjects); i++) {
        g_autoptr(X509) certificate = X509_new();
        Identity identity;

        for (size_t j = 0; j < 3; j++) {
            cr_assert(subjects[i][j] == NULL ||
                      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), j < 2 ? "OU" : "CN", MBSTRING_UTF8,
                                                 (const unsigned char *)subjects[i][j], -1, -1, 0));
        }
        cr_assert_not(certificate_identity(certificate, &identity, NULL));
    }
}

Test(tls, asks_to_retry_while_a_file_is_missing)
{
    const char *const paths[] = {"spoke-eu/tls.key", "spoke-eu/tls.crt", "spoke-eu/ca.crt", ""};
    g_autoptr(Scratch) scratch = scratch_new_issued();

    for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
        scratch_remove(scratch, paths[i]);
        assert_context_fails(scratch, ERROR_RETRY, "hint: where the CA is: trailhub certs init; or on another host");
    }
}

Test(tls, names_the_file_that_is_not_this_nodes)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_autoptr(Scratch) foreign = scratch_new_issued();

    copy_file(scratch, "hub/tls.key", scratch, "spoke-eu/tls.key");
    assert_context_fails(scratch, ERROR_PROBLEM, "tls.key is not the key");
    copy_file(foreign, "spoke-eu/tls.crt", scratch, "spoke-eu/tls.crt");
    assert_context_fails(scratch, ERROR_PROBLEM, "tls.crt: unable to get local issuer");
    copy_file(scratch, "capture-hq/tls.crt", scratch, "spoke-eu/tls.crt");
    assert_context_fails(scratch, ERROR_PROBLEM, "is for OU=capture, CN=hq");
    scratch_write(scratch, "spoke-eu/ca.crt", "rubbish");
    assert_context_fails(scratch, ERROR_PROBLEM, "ca.crt is not a PEM certificate");
}

Test(tls, refuses_to_start_with_an_expired_certificate)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_auto(Credential) spoke = scratch_credential(scratch, "spoke-eu");

    X509_gmtime_adj(X509_getm_notAfter(spoke.certificate), -1);
    replace_certificate(scratch, spoke.certificate);
    assert_context_fails(scratch, ERROR_PROBLEM, "has expired");
}

Test(tls, reads_keys_as_other_tools_write_them)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_auto(Credential) spoke = scratch_credential(scratch, "spoke-eu");
    g_autofree char *directory = scratch_path(scratch, "spoke-eu");
    g_autoptr(EVP_PKEY) rsa = EVP_PKEY_Q_keygen(NULL, NULL, "RSA", (size_t)2048);
    g_autoptr(EVP_PKEY) edwards = EVP_PKEY_Q_keygen(NULL, NULL, "ED25519");

    replace_key(scratch, spoke.key, "-----BEGIN EC PARAMETERS-----\nBggqhkjOPQMBBw==\n-----END EC PARAMETERS-----\n",
                NULL);
    SSL_CTX_free(context_for(scratch, ROLE_SPOKE, "eu"));

    X509_set_pubkey(spoke.certificate, rsa);
    replace_certificate(scratch, spoke.certificate);
    replace_key(scratch, rsa, "", NULL);
    SSL_CTX_free(context_for(scratch, ROLE_SPOKE, "eu"));

    X509_set_pubkey(spoke.certificate, edwards);
    replace_certificate(scratch, spoke.certificate);
    cr_assert(pem_write_key(directory, "tls.key", edwards, NULL));
    SSL_CTX_free(context_for(scratch, ROLE_SPOKE, "eu"));
}

Test(tls, does_not_ask_for_a_passphrase)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_auto(Credential) spoke = scratch_credential(scratch, "spoke-eu");

    replace_key(scratch, spoke.key, "", EVP_aes_128_cbc());
    assert_context_fails(scratch, ERROR_PROBLEM, "without a passphrase");
}
