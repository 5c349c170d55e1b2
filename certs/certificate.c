#include "certs/certificate.h"

#include "config/node_name.h"

#include <openssl/x509v3.h>

enum {
    AUTHORITY_DAYS = 20 * 365 + 5,
    NODE_DAYS = 5 * 365 + 1,
    BACKDATE_SECONDS = 60 * 60, /* for hosts whose clocks are behind */
    SERIAL_BITS = 159,          /* the most that fits the 20 bytes of RFC 5280 with a sign */
};

G_STATIC_ASSERT(SPOKE_NAME_MAX_BYTES + 1 == IDENTITY_NAME_BYTES);

typedef struct {
    const char *unit;
    const char *name;
    int days;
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

static bool set_validity(X509 *certificate, int days)
{
    return X509_time_adj_ex(X509_getm_notBefore(certificate), 0, -BACKDATE_SECONDS, NULL) != NULL &&
           X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) != NULL;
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

/* `issuer` may be `made` itself. */
static bool make(const Profile *profile, const Credential *issuer, Credential *made, GError **error)
{
    X509 *certificate = X509_new();

    *made = (Credential){certificate, EVP_PKEY_Q_keygen(NULL, NULL, "EC", "P-256")};
    if (certificate == NULL || made->key == NULL || !X509_set_version(certificate, X509_VERSION_3) ||
        !set_serial(certificate) || !set_validity(certificate, profile->days) ||
        !add_to_subject(certificate, NID_organizationalUnitName, profile->unit) ||
        !add_to_subject(certificate, NID_commonName, profile->name) ||
        !X509_set_issuer_name(certificate, X509_get_subject_name(issuer->certificate)) ||
        !X509_set_pubkey(certificate, made->key) || !add_extensions(certificate, profile, issuer->certificate) ||
        X509_sign(certificate, issuer->key, EVP_sha256()) <= 0) {
        return openssl_error(error, "cannot make a certificate for %s", profile->name);
    }
    return true;
}

bool certificate_make_authority(Credential *authority, GError **error)
{
    /* A name of its own, so that another installation's certificate is reported as foreign rather than as forged. */
    g_autofree char *name = g_strdup_printf("trailhub CA %08x", g_random_int());
    const Profile profile = {
        .unit = "authority",
        .name = name,
        .days = AUTHORITY_DAYS,
        .constraints = "critical,CA:TRUE,pathlen:0",
        .key_usage = "critical,keyCertSign,cRLSign",
    };

    return make(&profile, authority, authority, error);
}

bool certificate_make_node(const Credential *authority, const Identity *identity, Credential *node, GError **error)
{
    const Profile profile = {
        .unit = role_name(identity->role),
        .name = identity->name,
        .days = NODE_DAYS,
        .constraints = "critical,CA:FALSE",
        .key_usage = "critical,digitalSignature",
        .extended_key_usage = identity->role == ROLE_HUB ? "serverAuth" : "clientAuth",
    };

    if (!node_name_is_valid(identity->name, SPOKE_NAME_MAX_BYTES)) {
        return error_set(error, ERROR_CONFIG, "\"%s\" is not a valid name for a %s", identity->name, profile.unit);
    }
    return make(&profile, authority, node, error);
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

    if (name == NULL || !node_name_is_valid(name, SPOKE_NAME_MAX_BYTES)) {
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
    return error_hint(error, "its subject needs one OU: hub, capture, spoke or operator");
}
