#include "certs/certificate.h"

#include "config/agent_name.h"

#include <openssl/x509v3.h>

enum {
    AUTHORITY_SECONDS = (20 * 365 + 5) * DAY_SECONDS,
    SERIAL_BITS = 159, /* the most that fits the 20 bytes of RFC 5280 with a sign */
};

G_STATIC_ASSERT(SPOKE_NAME_MAX_BYTES + 1 == IDENTITY_NAME_BYTES);

typedef struct {
    const char *unit;
    const char *name;
    Validity validity;
    const char *constraints;
    const char *key_usage;
    const char *extended_key_usage; /* optional */
} Profile;

void credential_clear(Credential *credential)
{
    g_clear_pointer(&credential->certificate, X509_free);
    g_clear_pointer(&credential->key, EVP_PKEY_free);
}

static bool set_serial(X509 *certificate)
{
    g_autoptr(BIGNUM) serial = BN_new();

    return serial != NULL && BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
           BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(certificate)) != NULL;
}

static int64_t seconds_of(const ASN1_TIME *time)
{
    struct tm parts = {0};

    return ASN1_TIME_to_tm(time, &parts) == 1 ? timegm(&parts) : 0;
}

Validity certificate_validity(const X509 *certificate)
{
    return (Validity){seconds_of(X509_get0_notBefore(certificate)), seconds_of(X509_get0_notAfter(certificate))};
}

Pin certificate_pin(const X509 *certificate)
{
    Pin pin = {0};

    if (X509_pubkey_digest(certificate, EVP_sha256(), pin.bytes, NULL) != 1) {
        g_error("OpenSSL cannot hash a key");
    }
    return pin;
}

EVP_PKEY *key_make(GError **error)
{
    EVP_PKEY *key = EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256");

    if (key == NULL) {
        openssl_error(error, "cannot make a key");
    }
    return key;
}

GBytes *key_encode(const EVP_PKEY *key)
{
    unsigned char *der = NULL;
    const int length = i2d_PUBKEY(key, &der);
    GBytes *bytes = g_bytes_new(der, (size_t)MAX(length, 0));

    OPENSSL_free(der);
    return bytes;
}

EVP_PKEY *key_decode(const void *der, size_t length, GError **error)
{
    const unsigned char *at = der;
    EVP_PKEY *key = length > 0 ? d2i_PUBKEY(NULL, &at, (long)length) : NULL;

    if (key == NULL) {
        openssl_error(error, "the public key is not valid DER");
    }
    return key;
}

static bool add_to_subject(X509 *certificate, int nid, const char *text)
{
    return X509_NAME_add_entry_by_NID(X509_get_subject_name(certificate), nid, MBSTRING_UTF8,
                                      (const unsigned char *)text, -1, -1, 0);
}

static bool add_extensions(X509 *certificate, const Profile *profile, X509 *issuer)
{
    const struct {
        int nid;
        const char *value;
    } extensions[] = {
        {NID_basic_constraints, profile->constraints},
        {NID_key_usage, profile->key_usage},
        {NID_ext_key_usage, profile->extended_key_usage},
        {NID_subject_key_identifier, "hash"},
        {NID_authority_key_identifier, issuer == certificate ? "keyid:always" : "keyid,issuer"},
    };
    X509V3_CTX context = {0};

    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    for (size_t i = 0; i < G_N_ELEMENTS(extensions); i++) {
        if (extensions[i].value == NULL) {
            continue;
        }
        g_autoptr(X509_EXTENSION) extension =
            X509V3_EXT_nconf_nid(NULL, &context, extensions[i].nid, extensions[i].value);
        if (extension == NULL || !X509_add_ext(certificate, extension, -1)) {
            return false;
        }
    }
    return true;
}

/* An issuer without a certificate signs its own. */
static X509 *make_certificate(const Profile *profile, const Credential *issuer, EVP_PKEY *key, GError **error)
{
    g_autoptr(X509) certificate = X509_new();
    X509 *signer = issuer->certificate != NULL ? issuer->certificate : certificate;

    /* With a NULL digest, OpenSSL uses the key's default. An Ed25519 key accepts no other. */
    if (certificate == NULL || !X509_set_version(certificate, X509_VERSION_3) || !set_serial(certificate) ||
        ASN1_TIME_set(X509_getm_notBefore(certificate), profile->validity.from) == NULL ||
        ASN1_TIME_set(X509_getm_notAfter(certificate), profile->validity.until) == NULL ||
        !add_to_subject(certificate, NID_organizationalUnitName, profile->unit) ||
        !add_to_subject(certificate, NID_commonName, profile->name) ||
        !X509_set_issuer_name(certificate, X509_get_subject_name(signer)) || !X509_set_pubkey(certificate, key) ||
        !add_extensions(certificate, profile, signer) || X509_sign(certificate, issuer->key, NULL) <= 0) {
        openssl_error(error, "cannot make a certificate for %s", profile->name);
        return NULL;
    }
    return g_steal_pointer(&certificate);
}

bool certificate_make_authority(Credential *authority, GError **error)
{
    /* Each CA has a unique name. A certificate from another installation is then reported as unknown, not as forged. */
    g_autofree char *name = g_strdup_printf("trailhub CA %08x", g_random_int());
    const Profile profile = {
        .unit = "authority",
        .name = name,
        .validity = validity_lasting(AUTHORITY_SECONDS, 0),
        .constraints = "critical,CA:TRUE,pathlen:0",
        .key_usage = "critical,keyCertSign,cRLSign",
    };

    *authority = (Credential){.key = key_make(error)};
    authority->certificate =
        authority->key != NULL ? make_certificate(&profile, authority, authority->key, error) : NULL;
    return authority->certificate != NULL;
}

X509 *certificate_make_node(const Credential *authority, const Identity *identity, EVP_PKEY *key, Validity validity,
                            GError **error)
{
    const int64_t last = certificate_validity(authority->certificate).until;
    const Profile profile = {
        .unit = role_name(identity->role),
        .name = identity->name,
        .validity = {validity.from, MIN(validity.until, last)},
        .constraints = "critical,CA:FALSE",
        .key_usage = "critical,digitalSignature",
        .extended_key_usage = identity->role == ROLE_HUB ? "serverAuth" : "clientAuth",
    };

    if (!agent_name_is_valid(identity->name, SPOKE_NAME_MAX_BYTES)) {
        error_set(error, ERROR_CONFIG, "\"%s\" is not a valid name for a %s", identity->name, profile.unit);
        return NULL;
    }
    return make_certificate(&profile, authority, key, error);
}

/* NULL unless the subject has the field exactly once, and without a NUL in it. */
static char *subject_field(const X509 *certificate, int nid)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    const int index = X509_NAME_get_index_by_NID(subject, nid, -1);

    if (index < 0 || X509_NAME_get_index_by_NID(subject, nid, index) >= 0) {
        return NULL;
    }
    unsigned char *text = NULL;
    const int length = ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, index)));
    char *field =
        length > 0 && memchr(text, '\0', (size_t)length) == NULL ? g_strndup((char *)text, (size_t)length) : NULL;

    OPENSSL_free(text);
    return field;
}

bool certificate_identity(const X509 *certificate, Identity *identity, GError **error)
{
    g_autofree char *unit = subject_field(certificate, NID_organizationalUnitName);
    g_autofree char *name = subject_field(certificate, NID_commonName);

    if (name == NULL || !agent_name_is_valid(name, SPOKE_NAME_MAX_BYTES)) {
        error_set(error, ERROR_PROBLEM, "the certificate has no valid name");
        return error_hint(error, "its subject needs one CN: the node's name");
    }
    for (Role role = ROLE_HUB; role <= ROLE_OPERATOR; role++) {
        if (g_strcmp0(unit, role_name(role)) == 0) {
            *identity = identity_of(role, name);
            return true;
        }
    }
    error_set(error, ERROR_PROBLEM, "the certificate of %s names no role", name);
    return error_hint(error, "its subject needs one OU: hub, capture, spoke, ingest or operator");
}
