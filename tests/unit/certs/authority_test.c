#include "certs/authority.h"
#include "tests/unit/certs/support.h"

Test(authority, does_not_renew_what_another_ca_has_signed)
{
    g_autoptr(Scratch) theirs = scratch_new_issued();
    g_autoptr(Scratch) ours = scratch_new_issued();
    g_autofree char *certificate = scratch_read(ours, "ca/ca.crt");
    g_autofree char *key = scratch_read(ours, "ca/ca.key");
    g_auto(Credential) spoke = scratch_credential(theirs, "spoke-eu");
    g_autoptr(GError) error = NULL;

    scratch_write(theirs, "ca/ca.crt", certificate);
    scratch_write(theirs, "ca/ca.key", key);
    cr_assert_null(authority_renew(theirs, spoke.certificate, 0, &error));
    assert_error(error, ERROR_PROBLEM, "not signed by the CA on this host");
}

Test(authority, names_its_certificate_if_that_is_damaged)
{
    g_autoptr(Scratch) scratch = scratch_new_issued();
    g_auto(Credential) authority = {0};
    g_autoptr(GError) error = NULL;

    scratch_write(scratch, "ca/ca.crt", "rubbish");
    cr_assert_not(authority_read(scratch, &authority, &error));
    assert_error(error, ERROR_PROBLEM, "ca.crt");
}
