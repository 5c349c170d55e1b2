/* A directory is filled under another name and then renamed, so it is whole or absent. Issuers take turns through a
 * lock on certs/, so one such name is enough, and whatever is found under it was left by a crash. */
#include "certs/authority.h"

#include "base/files.h"
#include "certs/certificate.h"
#include "certs/layout.h"
#include "certs/pem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define STAGING_DIRECTORY ".new"

typedef struct {
    const char *data_dir;
    const char *root; /* certs/ */
    const char *staging;
    Credential authority; /* empty until something is to be issued */
} Issuer;

/* What cannot be looked at counts as there, so that it is never replaced; whoever reads it reports why. */
static bool has_file(const char *directory, const char *file)
{
    g_autofree char *path = g_build_filename(directory, file, NULL);

    return access(path, F_OK) == 0 || (errno != ENOENT && errno != ENOTDIR);
}

static bool has_certificate(const char *data_dir, const Identity *identity)
{
    g_autofree char *directory = identity_directory(data_dir, identity);

    return has_file(directory, NODE_CERTIFICATE_FILE);
}

/* Starts a directory with the file that all of them have. */
static bool stage(const Issuer *issuer, GError **error)
{
    return directory_remove(issuer->staging, error) && directory_make(issuer->staging, error) &&
           pem_write_certificate(issuer->staging, AUTHORITY_CERTIFICATE_FILE, issuer->authority.certificate, error);
}

static bool publish(const Issuer *issuer, const char *directory, GError **error)
{
    if (rename(issuer->staging, directory) != 0) {
        error_from_errno(error, "cannot make %s", directory);
        return error_hint(error, "if it is there without its certificate, restore that or move the directory away");
    }
    return directory_sync(issuer->root, error);
}

static bool check_nothing_issued(const Issuer *issuer, GError **error)
{
    g_autoptr(GPtrArray) names = directory_list(issuer->root, error);

    for (unsigned i = 0; names != NULL && i < names->len; i++) {
        g_autofree char *directory = g_build_filename(issuer->root, names->pdata[i], NULL);

        if (!g_str_equal(names->pdata[i], STAGING_DIRECTORY) && has_file(directory, NODE_CERTIFICATE_FILE)) {
            error_set(error, ERROR_PROBLEM, "%s has certificates, but not the CA that issued them", issuer->root);
            return error_hint(error,
                              "run trailhub certs init on the host that has certs/" AUTHORITY_DIRECTORY
                              " and copy the node's directory here; to start afresh, remove certs/ on every host");
        }
    }
    return names != NULL;
}

static bool read_authority(const char *directory, Credential *authority, GError **error)
{
    g_autoptr(Certificates) certificates = pem_read_certificates(directory, AUTHORITY_CERTIFICATE_FILE, error);

    if (certificates == NULL) {
        return false;
    }
    authority->certificate = sk_X509_shift(certificates);
    if (X509_cmp_current_time(X509_get0_notAfter(authority->certificate)) <= 0) {
        error_set(error, ERROR_PROBLEM, "the CA in %s has expired", directory);
        return error_hint(error, "check this host's clock; to start afresh, remove certs/ on every host");
    }
    if (!has_file(directory, AUTHORITY_KEY_FILE)) {
        error_set(error, ERROR_PROBLEM, "the CA in %s has no " AUTHORITY_KEY_FILE, directory);
        return error_hint(error, "put the key back, or run trailhub certs init on the host that has it");
    }
    authority->key = pem_read_key(directory, AUTHORITY_KEY_FILE, authority->certificate, error);
    return authority->key != NULL;
}

static bool open_authority(Issuer *issuer, GError **error)
{
    g_autofree char *directory = g_build_filename(issuer->root, AUTHORITY_DIRECTORY, NULL);

    if (has_file(directory, AUTHORITY_CERTIFICATE_FILE)) {
        return read_authority(directory, &issuer->authority, error);
    }
    return check_nothing_issued(issuer, error) && certificate_make_authority(&issuer->authority, error) &&
           stage(issuer, error) && pem_write_key(issuer->staging, AUTHORITY_KEY_FILE, issuer->authority.key, error) &&
           publish(issuer, directory, error);
}

static bool issue(Issuer *issuer, const Identity *identity, GPtrArray *issued, GError **error)
{
    g_autofree char *directory = identity_directory(issuer->data_dir, identity);
    g_auto(Credential) node = {0};

    if ((issuer->authority.key == NULL && !open_authority(issuer, error)) ||
        !certificate_make_node(&issuer->authority, identity, &node, error) || !stage(issuer, error) ||
        !pem_write_key(issuer->staging, NODE_KEY_FILE, node.key, error) ||
        !pem_write_certificate(issuer->staging, NODE_CERTIFICATE_FILE, node.certificate, error) ||
        !publish(issuer, directory, error)) {
        return error_prefix(error, "cannot issue %s: ", directory);
    }
    if (issued != NULL) {
        g_ptr_array_add(issued, g_steal_pointer(&directory));
    }
    return true;
}

/* Unlike directory_lock(), waits for its turn. */
static int lock_directory(const char *path, GError **error)
{
    const int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

    if (fd >= 0 && TEMP_FAILURE_RETRY(flock(fd, LOCK_EX)) == 0) {
        return fd;
    }
    error_from_errno(error, "cannot lock %s", path);
    if (fd >= 0) {
        close(fd);
    }
    return -1;
}

bool authority_issue_missing(const char *data_dir, const Identity *identities, size_t count, GPtrArray *issued,
                             GError **error)
{
    size_t first = 0;

    while (first < count && has_certificate(data_dir, &identities[first])) {
        first++;
    }
    g_autofree char *root = g_build_filename(data_dir, CERTS_DIRECTORY, NULL);
    if (first == count) {
        return count == 0 || directory_sync_found(root, error);
    }
    g_autofree char *staging = g_build_filename(root, STAGING_DIRECTORY, NULL);
    Issuer issuer = {.data_dir = data_dir, .root = root, .staging = staging};
    const int lock = directory_make(root, error) ? lock_directory(root, error) : -1;
    if (lock < 0) {
        return false;
    }
    bool done = true;
    for (size_t i = first; done && i < count; i++) {
        done = has_certificate(data_dir, &identities[i]) || issue(&issuer, &identities[i], issued, error);
    }
    credential_clear(&issuer.authority);
    close(lock);
    return done;
}
