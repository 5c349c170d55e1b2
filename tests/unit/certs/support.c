#include "tests/unit/certs/support.h"

#include "base/files.h"
#include "certs/issuer.h"
#include "certs/pem.h"
#include "certs/validity.h"

Scratch *scratch_new(void)
{
    return g_dir_make_tmp("trailhub-certs-XXXXXX", NULL);
}

void scratch_free(Scratch *scratch)
{
    cr_expect(directory_remove(scratch, NULL));
    g_free(scratch);
}

Scratch *scratch_new_issued(void)
{
    const Identity identities[] = {identity_of(ROLE_HUB, NULL), identity_of(ROLE_OPERATOR, NULL),
                                   identity_of(ROLE_CAPTURE, "hq"), identity_of(ROLE_SPOKE, "eu")};
    g_autoptr(GError) error = NULL;
    Scratch *scratch = scratch_new();

    cr_assert(issuer_add_missing(scratch, identities, G_N_ELEMENTS(identities), NODE_SECONDS, NULL, &error), "%s",
              error->message);
    return scratch;
}

char *scratch_path(const Scratch *scratch, const char *path)
{
    return g_build_filename(scratch, "certs", path, NULL);
}

char *scratch_read(const Scratch *scratch, const char *path)
{
    g_autofree char *whole = scratch_path(scratch, path);
    char *text = NULL;

    cr_assert(g_file_get_contents(whole, &text, NULL, NULL), "%s", whole);
    return text;
}

void scratch_write(const Scratch *scratch, const char *path, const char *text)
{
    g_autofree char *whole = scratch_path(scratch, path);
    g_autofree char *directory = g_path_get_dirname(whole);

    cr_assert(directory_make(directory, NULL) && file_replace(whole, text, strlen(text), NULL));
}

void scratch_remove(const Scratch *scratch, const char *path)
{
    g_autofree char *whole = scratch_path(scratch, path);

    cr_assert(directory_remove(whole, NULL));
}

Credential scratch_credential(const Scratch *scratch, const char *leaf)
{
    const bool is_authority = g_str_equal(leaf, "ca");
    g_autofree char *directory = scratch_path(scratch, leaf);
    g_autoptr(Certificates) chain = pem_read_certificates(directory, is_authority ? "ca.crt" : "tls.crt", NULL);

    cr_assert_not_null(chain);
    X509 *certificate = sk_X509_shift(chain);
    return (Credential){certificate, pem_read_key(directory, is_authority ? "ca.key" : "tls.key", certificate, NULL)};
}

void assert_error(const GError *error, ErrorCode code, const char *expected)
{
    cr_assert_not_null(error, "expected: %s", expected);
    cr_assert(error_is(error, code) && strstr(error->message, expected) != NULL, "%s", error->message);
}
