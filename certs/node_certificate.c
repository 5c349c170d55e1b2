#include "certs/node_certificate.h"

#include "base/files.h"
#include "certs/file_names.h"
#include "certs/issuer.h"
#include "certs/pem.h"
#include "certs/tls.h"

static char *staging_directory(const char *data_dir, const Identity *identity)
{
    g_autofree char *label = identity_label(identity);

    return g_strdup_printf("%s/" CERTS_DIRECTORY "/.enrolling-%s", data_dir, label);
}

GBytes *node_certificate_begin_enrolment(const char *data_dir, const Identity *identity, GError **error)
{
    g_autofree char *staging = staging_directory(data_dir, identity);
    const bool is_resumed = file_exists(staging, NODE_KEY_FILE);
    g_autoptr(EVP_PKEY) key = is_resumed ? pem_read_key(staging, NODE_KEY_FILE, NULL, error) : key_make(error);

    if (key == NULL ||
        (!is_resumed && (!directory_make(staging, error) || !pem_write_key(staging, NODE_KEY_FILE, key, error)))) {
        return NULL;
    }
    return key_encode(key);
}

void node_certificate_abandon_enrolment(const char *data_dir, const Identity *identity)
{
    g_autofree char *staging = staging_directory(data_dir, identity);
    /* If the key cannot be removed, the next enrolment uses it. */
    G_GNUC_UNUSED const bool is_removed = directory_remove(staging, NULL);
}

static bool install(const char *directory, const Identity *identity, const char *text, GError **error)
{
    g_autoptr(X509) certificate = pem_parse_certificate(text, error);

    return certificate != NULL && tls_check_certificate(directory, identity, certificate, error) &&
           pem_write_certificate(directory, NODE_CERTIFICATE_FILE, certificate, error);
}

bool node_certificate_finish_enrolment(const char *data_dir, const Identity *identity, const char *certificate,
                                       const char *authorities, GError **error)
{
    g_autofree char *staging = staging_directory(data_dir, identity);
    g_autofree char *trust = g_build_filename(staging, AUTHORITY_CERTIFICATE_FILE, NULL);
    g_autofree char *directory = identity_directory(data_dir, identity);

    return file_replace(trust, authorities, strlen(authorities), error) &&
           install(staging, identity, certificate, error) && issuer_publish(staging, directory, error);
}

bool node_certificate_take_renewal(const char *data_dir, const Identity *identity, const char *certificate,
                                   GError **error)
{
    g_autofree char *directory = identity_directory(data_dir, identity);

    return install(directory, identity, certificate, error);
}
