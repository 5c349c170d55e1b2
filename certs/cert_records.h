/* What a host has on record about certificates: those whose keys it holds, those that it has signed for other hosts,
 * and revocations. All calls block.
 *
 * A revocation consists of a node and a time. It covers every certificate of that node that began at or before that
 * time. So it needs no list of serial numbers, also covers renewals, and works with any CA. */
#pragma once

#include "certs/certificate.h"

/* The node's file in one of the directories under certs/. */
char *cert_records_path(const char *data_dir, const char *directory, const Identity *identity);
/* Replaces that file. */
MUST_CHECK bool cert_records_write(const char *data_dir, const char *directory, const Identity *identity,
                                   const char *text, GError **error);

MUST_CHECK bool cert_records_note_issued(const char *data_dir, const Identity *identity, const X509 *certificate,
                                         GError **error);
bool cert_records_has_issued(const char *data_dir, const Identity *identity);
/* The validity of the node's newest certificate, or zeros if none can be read. Unless `is_held` is NULL, it is set to
 * whether that certificate's key is on this host. */
Validity cert_records_validity(const char *data_dir, const Identity *identity, bool *is_held);
/* An array of Identity: the nodes that are on record in any way, by role and name. */
GArray *cert_records_nodes(const char *data_dir);
bool cert_records_has(const char *data_dir, const Identity *identity);
/* Removes all of the node's records except its revocation. */
MUST_CHECK bool cert_records_forget(const char *data_dir, const Identity *identity, GError **error);

/* The times at which the certificates of a series of renewals begin. Both are 0 if there was no renewal. */
typedef struct {
    int64_t first_from; /* of the first that was renewed since the last revocation */
    int64_t last_from;
} Renewals;

/* A hub records its renewals, because it may learn later that the other hub had revoked the old certificate. */
MUST_CHECK bool cert_records_note_renewal(const char *data_dir, const Identity *identity, Validity old,
                                          Validity renewed, GError **error);
Renewals cert_records_renewals(const char *data_dir, const Identity *identity);

MUST_CHECK bool cert_records_revoke(const char *data_dir, const Identity *identity, int64_t time, GError **error);
/* The time of the node's last revocation: 0 for none, and REVOKED_FOR_EVER if the record cannot be read. */
int64_t cert_records_revoked(const char *data_dir, const Identity *identity);
/* Fails if a revocation covers a certificate of that validity. */
MUST_CHECK bool cert_records_check(const char *data_dir, const Identity *identity, Validity validity, GError **error);
/* Fails if an agent has since enrolled with another key. Operators may have many keys. */
MUST_CHECK bool cert_records_check_key(const char *data_dir, const Identity *identity, const X509 *certificate,
                                       GError **error);

#define REVOKED_FOR_EVER ((int64_t)1 << 40)
