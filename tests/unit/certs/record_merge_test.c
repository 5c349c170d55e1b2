#include "certs/authority.h"
#include "certs/cert_records.h"
#include "certs/enrolment_tokens.h"
#include "certs/record_merge.h"
#include "proto/message.h"
#include "tests/unit/certs/support.h"

static const Identity EU = {ROLE_SPOKE, "eu"};

static void tell(const Scratch *from, const Scratch *to, bool yields)
{
    g_autoptr(Pb__NodeRecord) record = MESSAGE_NEW(node_record);

    record_merge_read(from, &EU, record);
    cr_assert(record_merge(to, &EU, record, yields, NULL));
}

/* As when two hubs meet: each record that changes is sent back. */
static void meet(const Scratch *first, const Scratch *second)
{
    tell(first, second, true);
    tell(second, first, false);
    tell(first, second, true);
}

static GBytes *grant(const Scratch *hub)
{
    Secret secret;

    cr_assert(tokens_grant(hub, &EU, validity_now() + DAY_SECONDS, &secret, NULL));
    return g_bytes_new(secret.bytes, sizeof secret.bytes);
}

static X509 *enrol(const Scratch *hub, GBytes *secret, GError **error)
{
    g_autoptr(EVP_PKEY) key = key_make(NULL);
    g_autoptr(GBytes) encoded = key_encode(key);

    return authority_enrol(hub, &EU, secret, encoded, DAY_SECONDS, error);
}

static void assert_refuses(const Scratch *hub, GBytes *secret, const char *cause)
{
    g_autoptr(GError) error = NULL;

    cr_assert_null(enrol(hub, secret, &error));
    assert_error(error, ERROR_PROBLEM, cause);
}

Test(record_merge, the_later_revocation_wins_in_either_order)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();

    cr_assert(cert_records_revoke(first, &EU, 100, NULL) && cert_records_revoke(second, &EU, 200, NULL));
    tell(first, second, false);
    cr_assert_eq(cert_records_revoked(second, &EU), 200);
    tell(second, first, false);
    cr_assert_eq(cert_records_revoked(first, &EU), 200);
}

Test(record_merge, a_revocation_that_cannot_be_read_is_neither_copied_nor_replaced)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();

    cr_assert(cert_records_write(first, "revoked", &EU, "rubbish", NULL) &&
              cert_records_revoke(second, &EU, 200, NULL));
    meet(first, second);
    cr_assert_eq(cert_records_revoked(first, &EU), REVOKED_FOR_EVER);
    cr_assert_eq(cert_records_revoked(second, &EU), 200);
}

Test(record_merge, a_revocation_covers_what_was_renewed_without_knowing_of_it)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();

    cr_assert(cert_records_revoke(first, &EU, 200, NULL));
    cr_assert(cert_records_note_renewal(second, &EU, (Validity){100, 400}, (Validity){300, 600}, NULL));
    cr_assert(cert_records_note_renewal(second, &EU, (Validity){300, 600}, (Validity){500, 800}, NULL));
    meet(first, second);
    cr_assert_not(cert_records_check(first, &EU, (Validity){500, 800}, NULL));
    cr_assert_not(cert_records_check(second, &EU, (Validity){500, 800}, NULL));
}

Test(record_merge, a_revocation_spares_the_renewal_of_a_later_certificate)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();

    cr_assert(cert_records_revoke(first, &EU, 200, NULL));
    cr_assert(cert_records_note_renewal(second, &EU, (Validity){300, 600}, (Validity){500, 800}, NULL));
    meet(first, second);
    cr_assert_eq(cert_records_revoked(second, &EU), 200);
}

Test(record_merge, a_token_works_only_where_it_was_made_and_replaces_that_of_the_other_hub)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();
    g_autoptr(GBytes) earlier = grant(second);
    g_autoptr(GBytes) later = grant(first);

    meet(first, second);
    assert_refuses(second, earlier, "has been replaced");
    assert_refuses(second, later, "works only with the other hub");
    g_autoptr(X509) certificate = enrol(first, later, NULL);
    cr_assert_not_null(certificate);
    meet(second, first);
    assert_refuses(second, later, "has been used");
}

Test(record_merge, one_hub_gives_up_a_token_that_was_copied_to_both)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();
    g_autoptr(GBytes) secret = grant(first);
    g_autofree char *record = scratch_read(first, "tokens/spoke-eu");

    cr_assert(cert_records_write(second, "tokens", &EU, record, NULL));
    meet(first, second);
    assert_refuses(second, secret, "works only with the other hub");
    g_autoptr(X509) certificate = enrol(first, secret, NULL);
    cr_assert_not_null(certificate);
}

Test(record_merge, the_last_enrolment_wins_even_if_its_certificate_begins_no_later)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();

    /* Both certificates then begin right after this. */
    cr_assert(cert_records_revoke(first, &EU, validity_now() - 10, NULL));
    g_autoptr(GBytes) earlier_secret = grant(first);
    g_autoptr(X509) earlier = enrol(first, earlier_secret, NULL);
    meet(first, second);
    g_autoptr(GBytes) later_secret = grant(first);
    g_autoptr(X509) later = enrol(first, later_secret, NULL);
    cr_assert_eq(certificate_validity(earlier).from, certificate_validity(later).from);

    meet(second, first);
    for (const Scratch *const *hub = (const Scratch *[]){first, second, NULL}; *hub != NULL; hub++) {
        cr_assert(cert_records_check_key(*hub, &EU, later, NULL));
        cr_assert_not(cert_records_check_key(*hub, &EU, earlier, NULL));
    }
}

Test(record_merge, a_retired_node_does_not_come_back)
{
    g_autoptr(Scratch) first = scratch_new_issued();
    g_autoptr(Scratch) second = scratch_new_issued();
    g_autoptr(GBytes) secret = grant(second);
    g_autoptr(X509) certificate = enrol(second, secret, NULL);

    cr_assert(cert_records_revoke(first, &EU, validity_now(), NULL) && cert_records_forget(first, &EU, NULL));
    meet(second, first);
    for (const Scratch *const *hub = (const Scratch *[]){first, second, NULL}; *hub != NULL; hub++) {
        cr_assert_eq(cert_records_validity(*hub, &EU, NULL).until, 0);
        cr_assert_null(tokens_read(*hub, &EU));
        cr_assert_not(cert_records_check(*hub, &EU, certificate_validity(certificate), NULL));
    }
}
