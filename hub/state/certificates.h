/* The hub's work with certificates: its own, and revocations. If it has the CA's key, also enrolments and renewals. For
 * the event loop's thread, which each of those blocks for one sync. */
#pragma once

#include "config/config.h"
#include "net/connection.h"

typedef struct HubCerts HubCerts;

/* Borrows the configuration. Fails as tls_context_new() does. */
HubCerts *hub_certs_new(const Config *config, GError **error);
void hub_certs_free(HubCerts *certs);

/* The context for the next connection. Rereads files that were replaced. If they are invalid, it keeps the last good
 * ones. */
SSL_CTX *hub_certs_tls(HubCerts *certs);
/* Renews the hub's own certificate if that is due. Call it now and then. */
void hub_certs_renew_own(HubCerts *certs);

/* What is known of one connection's certificate. Starts as zero. */
typedef struct {
    Validity validity;
    X509 *renewal;       /* sent, and not yet installed; the owner frees it */
    int64_t next_try_ms; /* when a renewal may be tried again */
} PeerCertificate;

/* Fails if the peer's certificate is revoked, or an enrolment has replaced its key. */
MUST_CHECK bool hub_certs_check(const HubCerts *certs, const Connection *conn, GError **error);
/* Call this when a connection opens, and now and then. It also checks the expiry, and sends a renewal if one is due. */
MUST_CHECK bool hub_certs_check_and_renew(HubCerts *certs, Connection *conn, PeerCertificate *known, GError **error);
void hub_certs_take_installed(HubCerts *certs, const Connection *conn, PeerCertificate *known);

/* Sends the guest its certificate, and sets `*identity` to the identity in it. */
MUST_CHECK bool hub_certs_enrol(HubCerts *certs, Connection *conn, const Pb__Enrolment *request, Identity *identity,
                                GError **error);
/* Sets the request's time. The node's connections end at their next check. Fails with ERROR_CONFIG for a node that is
 * neither configured nor on record, so that a misspelt name is noticed. */
MUST_CHECK bool hub_certs_revoke(HubCerts *certs, const Config *config, Pb__Revocation *request, GError **error);

/* Call this after the node's records have changed. */
void hub_certs_forget_seen(HubCerts *certs, const Identity *identity);
/* Adds those certificates of the CA, the hub, the operator and the configured agents that expire soon. */
void hub_certs_list_expiries(HubCerts *certs, const Config *config, Pb__Status *status);
