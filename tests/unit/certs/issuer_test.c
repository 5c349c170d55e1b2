#include "certs/issuer.h"
#include "certs/validity.h"
#include "tests/unit/certs/support.h"

#include <openssl/x509v3.h>
#include <sys/stat.h>

static bool issue_spoke(const Scratch *scratch, const char *name, GPtrArray *issued, GError **error)
{
    const Identity identities[] = {identity_of(ROLE_HUB, NULL), identity_of(ROLE_SPOKE, name)};

    return issuer_add_missing(scratch, identities, G_N_ELEMENTS(identities), NODE_SECONDS, issued, error);
}

/* 0 if it is not there. */
static unsigned mode_of(const Scratch *scratch, const char *path)
{
    g_autofree char *whole = scratch_path(scratch, path);
    struct stat status;

    return stat(whole, &status) == 0 ? status.st_mode & ALLPERMS : 0;
}

static int years_left(const X509 *certificate)
{
    int days = 0;
    int seconds = 0;

    cr_assert(ASN1_TIME_diff(&days, &seconds, NULL, X509_get0_notAfter(certificate)));
    return days / 365;
}

Test(issuer, keeps_keys_from_other_users)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();

    cr_assert_eq(mode_of(scratch, "ca"), 0700);
    cr_assert_eq(mode_of(scratch, "ca/ca.key"), 0600);
    cr_assert_eq(mode_of(scratch, "capture-hq"), 0700);
    cr_assert_eq(mode_of(scratch, "capture-hq/tls.key"), 0600);
    cr_assert_eq(mode_of(scratch, "capture-hq/ca.key"), 0);
}

Test(issuer, limits_each_certificate_to_its_purpose_and_time)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_auto(Credential) authority = scratch_credential(scratch, "ca");
    g_auto(Credential) hub = scratch_credential(scratch, "hub");
    g_auto(Credential) spoke = scratch_credential(scratch, "spoke-eu");
    time_t a_while_ago = time(NULL) - 3000;

    cr_assert_eq(X509_check_ca(authority.certificate), 1);
    cr_assert_eq(X509_check_ca(hub.certificate), 0);
    cr_assert_eq(X509_get_extended_key_usage(hub.certificate), XKU_SSL_SERVER);
    cr_assert_eq(X509_get_extended_key_usage(spoke.certificate), XKU_SSL_CLIENT);
    cr_assert_eq(X509_get_key_usage(spoke.certificate), KU_DIGITAL_SIGNATURE);
    cr_assert_eq(years_left(authority.certificate), 20);
    cr_assert_eq(years_left(spoke.certificate), 5);
    cr_assert_lt(X509_cmp_time(X509_get0_notBefore(spoke.certificate), &a_while_ago), 0);
    cr_assert_neq(ASN1_INTEGER_cmp(X509_get0_serialNumber(hub.certificate), X509_get0_serialNumber(spoke.certificate)),
                  0);
    cr_assert_eq(ASN1_OCTET_STRING_cmp(X509_get0_authority_key_id(hub.certificate),
                                       X509_get0_subject_key_id(authority.certificate)),
                 0);
}

Test(issuer, issues_only_what_is_missing)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_autoptr(GPtrArray) issued = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *before = scratch_read(scratch, "hub/tls.crt");

    cr_assert(issue_spoke(scratch, "us", issued, NULL));
    cr_assert(issue_spoke(scratch, "us", issued, NULL));
    g_autofree char *after = scratch_read(scratch, "hub/tls.crt");
    cr_assert_str_eq(before, after);
    cr_assert_eq(issued->len, 1);
    cr_assert(g_str_has_suffix(issued->pdata[0], "/certs/spoke-us"));
}

Test(issuer, needs_its_key_only_to_issue)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_autoptr(GError) error = NULL;

    scratch_remove(scratch, "ca/ca.key");
    cr_assert(issue_spoke(scratch, "eu", NULL, NULL));
    cr_assert_not(issue_spoke(scratch, "us", NULL, &error));
    assert_error(error, ERROR_PROBLEM, "has no ca.key");
}

Test(issuer, never_makes_a_second_ca)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_autoptr(GError) error = NULL;

    scratch_remove(scratch, "ca");
    cr_assert_not(issue_spoke(scratch, "us", NULL, &error));
    assert_error(error, ERROR_PROBLEM, "not the CA that issued them\nhint: ");
    cr_assert_eq(mode_of(scratch, "ca"), 0);
}

Test(issuer, discards_what_an_interrupted_run_left)
{
    g_autoptr(Scratch) scratch = scratch_new();

    scratch_write(scratch, ".new/tls.crt", "half");
    cr_assert(issue_spoke(scratch, "eu", NULL, NULL));
    cr_assert_eq(mode_of(scratch, "ca/tls.crt"), 0);
}

Test(issuer, leaves_a_key_alone_that_lacks_its_certificate)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_autoptr(GError) error = NULL;

    scratch_remove(scratch, "spoke-eu/tls.crt");
    cr_assert_not(issue_spoke(scratch, "eu", NULL, &error));
    assert_error(error, ERROR_PROBLEM, "move the directory away");
}

Test(issuer, refuses_a_name_that_is_a_path_or_too_long)
{
    g_autoptr(Scratch) scratch = scratch_new();
    g_autofree char *too_long = g_strnfill(IDENTITY_NAME_BYTES, 'a');

    cr_assert_not(issue_spoke(scratch, "a/../b", NULL, NULL));
    cr_assert_not(issue_spoke(scratch, too_long, NULL, NULL));
    cr_assert(issue_spoke(scratch, too_long + 1, NULL, NULL));
}

static void *issue_and_count(void *scratch)
{
    g_autoptr(GPtrArray) issued = g_ptr_array_new_with_free_func(g_free);

    cr_expect(issue_spoke(scratch, "eu", issued, NULL));
    return GUINT_TO_POINTER(issued->len);
}

Test(issuer, issues_each_certificate_once_when_several_run_at_once)
{
    g_autoptr(Scratch) scratch = scratch_new();
    GThread *threads[4];
    unsigned issued = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        threads[i] = g_thread_new("issuer", issue_and_count, scratch);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(threads); i++) {
        issued += GPOINTER_TO_UINT(g_thread_join(threads[i]));
    }
    cr_assert_eq(issued, 2);
}
