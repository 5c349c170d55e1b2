#include "certs/pem.h"

#include "base/files.h"

#include <errno.h>
#include <openssl/err.h>
#include <openssl/pem.h>
#include <unistd.h>

static BIO *open_file(const char *path, GError **error)
{
    BIO *file = BIO_new_file(path, "re");

    if (file == NULL) {
        const int cause = ERR_GET_REASON(ERR_peek_error());
        ERR_clear_error();
        error_set(error, cause == ENOENT ? ERROR_RETRY : ERROR_PROBLEM, "cannot read %s: %s", path, g_strerror(cause));
        if (cause == EACCES) {
            g_autofree char *whole = g_canonicalize_filename(path, NULL);
            g_autofree char *directory = g_path_get_dirname(whole);
            g_autofree char *word = g_shell_quote(directory);
            error_hint(error, "if this user is meant to own data_dir, run as root: chown -R %u:%u %s", geteuid(),
                       getegid(), word);
        }
    }
    return file;
}

static int no_passphrase(char *buffer G_GNUC_UNUSED, int size G_GNUC_UNUSED, int writing G_GNUC_UNUSED,
                         void *data G_GNUC_UNUSED)
{
    return -1;
}

Certificates *pem_read_certificates(const char *directory, const char *file, GError **error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autoptr(BIO) input = open_file(path, error);
    if (input == NULL) {
        return NULL;
    }
    g_autoptr(Certificates) certificates = sk_X509_new_null();
    X509 *certificate = NULL;

    do {
        certificate = PEM_read_bio_X509(input, NULL, no_passphrase, NULL);
    } while (certificate != NULL && sk_X509_push(certificates, certificate) > 0);
    X509_free(certificate);

    if (sk_X509_num(certificates) < 1 || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE) {
        openssl_error(error, "%s is not a PEM certificate", path);
        return NULL;
    }
    ERR_clear_error();
    return g_steal_pointer(&certificates);
}

X509 *pem_read_certificate(const char *directory, const char *file, GError **error)
{
    g_autoptr(Certificates) certificates = pem_read_certificates(directory, file, error);

    return certificates != NULL ? sk_X509_shift(certificates) : NULL;
}

X509 *pem_parse_certificate(const char *text, GError **error)
{
    g_autoptr(BIO) input = BIO_new_mem_buf(text, -1);
    X509 *certificate = PEM_read_bio_X509(input, NULL, no_passphrase, NULL);

    if (certificate == NULL) {
        openssl_error(error, "the certificate that was received is not in PEM form");
    }
    return certificate;
}

char *pem_format_certificate(const X509 *certificate)
{
    g_autoptr(BIO) text = BIO_new(BIO_s_mem());
    char *data = NULL;

    if (text == NULL || !PEM_write_bio_X509(text, certificate)) {
        g_error("OpenSSL cannot encode a certificate");
    }
    const long length = BIO_get_mem_data(text, &data);
    return g_strndup(data, (size_t)length);
}

/* If it is given the key's type, OpenSSL 3.0 sets up only a few decoders instead of all, which is faster. */
static EVP_PKEY *decode_key(BIO *input, int type)
{
    unsigned char *der = NULL;
    long length = 0;

    if (!PEM_bytes_read_bio_secmem(&der, &length, NULL, PEM_STRING_EVP_PKEY, input, no_passphrase, NULL)) {
        return NULL;
    }
    const unsigned char *at = der;
    EVP_PKEY *key = d2i_PrivateKey(type, NULL, &at, length);
    OPENSSL_secure_clear_free(der, (size_t)length);
    return key;
}

EVP_PKEY *pem_read_key(const char *directory, const char *file, const X509 *certificate, GError **error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autoptr(BIO) input = open_file(path, error);
    if (input == NULL) {
        return NULL;
    }
    const EVP_PKEY *public_key = certificate != NULL ? X509_get0_pubkey(certificate) : NULL;
    g_autoptr(EVP_PKEY) key = decode_key(input, public_key != NULL ? EVP_PKEY_get_base_id(public_key) : EVP_PKEY_EC);

    if (key == NULL || (certificate != NULL && X509_check_private_key(certificate, key) != 1)) {
        openssl_error(error, "%s is not the key of the certificate beside it", path);
        error_hint(error, "it must be in PEM form, without a passphrase");
        return NULL;
    }
    ERR_clear_error();
    return g_steal_pointer(&key);
}

bool pem_write_certificate(const char *directory, const char *file, const X509 *certificate, GError **error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autofree char *text = pem_format_certificate(certificate);

    return file_replace(path, text, strlen(text), error);
}

bool pem_write_key(const char *directory, const char *file, const EVP_PKEY *key, GError **error)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);
    g_autoptr(BIO) text = BIO_new(BIO_s_secmem());
    char *data = NULL;

    if (text == NULL || !PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL)) {
        return openssl_error(error, "cannot encode a key");
    }
    const long length = BIO_get_mem_data(text, &data);
    return file_replace(path, data, (size_t)length, error);
}
