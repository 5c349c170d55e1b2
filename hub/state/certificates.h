/* The hub's part in certificates: its own, revocations, and where it has the CA's key, enrolments and renewals. On the
 * loop's thread, which it blocks for a sync at each of those. */
#pragma once

#include "config/config.h"
#include "net/connection.h"

typedef struct HubCerts HubCerts;

/* Borrows `data_dir`. Fails as tls_context_new() does. */
HubCerts *hub_certs_new(const char *data_dir, GError **error);
void hub_certs_free(HubCerts *certs);

/* For the next connection. Takes up files that were replaced, or if those are no good, keeps to the last ones. */
SSL_CTX *hub_certs_tls(HubCerts *certs);
/* Renews the hub's own certificate if that is due. Call it now and then. */
void hub_certs_renew_own(HubCerts *certs);

/* What is known of the certificate on one link. Starts zeroed. */
typedef struct {
    Validity validity;
    X509 *renewal;       /* sent, and not yet installed */
    int64_t next_try_ms; /* of a renewal */
} PeerCertificate;

void peer_certificate_clear(PeerCertificate *known);

/* Fails if the link's certificate is revoked, or an enrolment has replaced its key. */
MUST_CHECK bool hub_certs_check(const HubCerts *certs, const Connection *conn, GError **error);
/* When a link opens, and now and then. Checks it, also for its expiry, and sends a renewal if one is due. */
MUST_CHECK bool hub_certs_check_and_renew(HubCerts *certs, Connection *conn, PeerCertificate *known, GError **error);
void hub_certs_take_installed(HubCerts *certs, const Connection *conn, PeerCertificate *known);

/* Sends the guest its certificate, and sets `*identity` to whose that is. */
MUST_CHECK bool hub_certs_enrol(HubCerts *certs, Connection *conn, const Pb__Enrolment *request, Identity *identity,
                                GError **error);
/* Sets the request's time. The node's links end at their next review. Fails with ERROR_CONFIG for a node that is
 * neither in the file nor on record: a slip in the name would leave the one that was meant as it is. */
MUST_CHECK bool hub_certs_revoke(HubCerts *certs, const Config *config, Pb__Revocation *request, GError **error);

/* Adds the certificates of the CA, the hub, the operator and the file's nodes, where they are near their end. */
void hub_certs_list_expiries(HubCerts *certs, const Config *config, Pb__Status *status);
