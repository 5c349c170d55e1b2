/* A directory is filled under a temporary name and then renamed, so it is either complete or absent. Only the process
 * that has locked certs/ issues. So one temporary name is enough, and anything under that name was left by a crash. */
#include "certs/issuer.h"

#include "base/files.h"
#include "certs/authority.h"
#include "certs/file_names.h"
#include "certs/pem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define STAGING_DIRECTORY ".new"

typedef struct {
    const char *data_dir;
    char *root; /* certs/ */
    char *staging;
    int lock_fd;
    Credential authority; /* empty until something is to be issued */
} Issuer;

static void issuer_clear(Issuer *issuer)
{
    credential_clear(&issuer->authority);
    if (issuer->lock_fd >= 0) {
        close(issuer->lock_fd);
    }
    g_free(issuer->root);
    g_free(issuer->staging);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Issuer, issuer_clear)

static Issuer issuer_new(const char *data_dir)
{
    return (Issuer){data_dir, g_build_filename(data_dir, CERTS_DIRECTORY, NULL),
                    g_build_filename(data_dir, CERTS_DIRECTORY, STAGING_DIRECTORY, NULL), .lock_fd = -1};
}

/* Begins a new directory with the CA's certificate, which every directory has. */
static bool stage(const Issuer *issuer, GError **error)
{
    return directory_remove(issuer->staging, error) && directory_make(issuer->staging, error) &&
           pem_write_certificate(issuer->staging, AUTHORITY_CERTIFICATE_FILE, issuer->authority.certificate, error);
}

static bool move(const char *staging, const char *directory, GError **error)
{
    g_autofree char *root = g_path_get_dirname(directory);

    if (rename(staging, directory) != 0) {
        error_from_errno(error, "cannot make %s", directory);
        return error_hint(
            error,
            "if the directory exists but has no certificate, restore the certificate or move the directory away");
    }
    return directory_sync(root, error);
}

bool issuer_publish(const char *staging, const char *directory, GError **error)
{
    return directory_remove(directory, error) && move(staging, directory, error);
}

static bool check_nothing_issued(const Issuer *issuer, GError **error)
{
    g_autoptr(GPtrArray) names = directory_list(issuer->root, error);

    for (unsigned i = 0; names != NULL && i < names->len; i++) {
        g_autofree char *directory = g_build_filename(issuer->root, names->pdata[i], NULL);

        if (!g_str_equal(names->pdata[i], STAGING_DIRECTORY) && file_exists(directory, NODE_CERTIFICATE_FILE)) {
            error_set(error, ERROR_PROBLEM, "%s has certificates, but not the CA that issued them", issuer->root);
            return error_hint(
                error,
                "run `trailhub certs init` on the host that has certs/" AUTHORITY_DIRECTORY
                " and copy the node's directory here; to start again with a new CA, remove certs/ on every host");
        }
    }
    return names != NULL;
}

static bool open_authority(Issuer *issuer, GError **error)
{
    g_autofree char *directory = authority_directory(issuer->data_dir);

    if (file_exists(directory, AUTHORITY_CERTIFICATE_FILE)) {
        return authority_read(issuer->data_dir, &issuer->authority, error);
    }
    return check_nothing_issued(issuer, error) && certificate_make_authority(&issuer->authority, error) &&
           stage(issuer, error) && pem_write_key(issuer->staging, AUTHORITY_KEY_FILE, issuer->authority.key, error) &&
           move(issuer->staging, directory, error);
}

static bool stage_node(Issuer *issuer, const Identity *identity, int64_t seconds, GError **error)
{
    g_auto(Credential) node = {0};
    int64_t earliest = 0;

    if ((issuer->authority.key == NULL && !open_authority(issuer, error)) ||
        !authority_wait_after_revocation(issuer->data_dir, identity, &earliest, error) ||
        (node.key = key_make(error)) == NULL) {
        return false;
    }
    node.certificate =
        certificate_make_node(&issuer->authority, identity, node.key, validity_lasting(seconds, earliest), error);
    return node.certificate != NULL && stage(issuer, error) &&
           pem_write_key(issuer->staging, NODE_KEY_FILE, node.key, error) &&
           pem_write_certificate(issuer->staging, NODE_CERTIFICATE_FILE, node.certificate, error);
}

/* Unlike directory_lock(), waits for the lock. */
static bool lock_root(Issuer *issuer, GError **error)
{
    if (!directory_make(issuer->root, error)) {
        return false;
    }
    issuer->lock_fd = open(issuer->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return (issuer->lock_fd >= 0 && TEMP_FAILURE_RETRY(flock(issuer->lock_fd, LOCK_EX)) == 0) ||
           error_from_errno(error, "cannot lock %s", issuer->root);
}

bool issuer_add_missing(const char *data_dir, const Identity *identities, size_t count, int64_t seconds,
                        GPtrArray *issued, GError **error)
{
    g_auto(Issuer) issuer = issuer_new(data_dir);

    for (size_t i = 0; i < count; i++) {
        g_autofree char *directory = identity_directory(data_dir, &identities[i]);
        /* A host that has all its certificates needs no lock, so its certs/ may be read-only. */
        if (issuer.lock_fd < 0 && !file_exists(directory, NODE_CERTIFICATE_FILE) && !lock_root(&issuer, error)) {
            return false;
        }
        if (file_exists(directory, NODE_CERTIFICATE_FILE)) {
            continue;
        }
        if (!stage_node(&issuer, &identities[i], seconds, error) || !move(issuer.staging, directory, error)) {
            return error_prefix(error, "cannot issue %s: ", directory);
        }
        if (issued != NULL) {
            g_ptr_array_add(issued, g_steal_pointer(&directory));
        }
    }
    return count == 0 || issuer.lock_fd >= 0 || directory_sync_found(issuer.root, error);
}

bool issuer_replace(const char *data_dir, const Identity *identity, int64_t seconds, GError **error)
{
    g_auto(Issuer) issuer = issuer_new(data_dir);
    g_autofree char *directory = identity_directory(data_dir, identity);

    return (lock_root(&issuer, error) && stage_node(&issuer, identity, seconds, error) &&
            issuer_publish(issuer.staging, directory, error)) ||
           error_prefix(error, "cannot issue %s: ", directory);
}

bool issuer_renew(const char *data_dir, const Identity *identity, int64_t seconds, GError **error)
{
    g_autofree char *directory = identity_directory(data_dir, identity);
    g_autoptr(X509) old = pem_read_certificate(directory, NODE_CERTIFICATE_FILE, error);
    g_autoptr(X509) renewed = old != NULL ? authority_renew(data_dir, old, seconds, error) : NULL;

    return (renewed != NULL && pem_write_certificate(directory, NODE_CERTIFICATE_FILE, renewed, error)) ||
           error_prefix(error, "cannot renew %s: ", directory);
}
