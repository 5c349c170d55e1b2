#include "certs/openssl.h"

#include "base/text.h"

#include <openssl/err.h>

void certificates_free(Certificates *certificates)
{
    sk_X509_pop_free(certificates, X509_free);
}

bool openssl_error(GError **error, const char *format, ...)
{
    const char *reason = ERR_reason_error_string(ERR_peek_error());
    FORMAT_ARGUMENTS(text, g_strdup_vprintf);

    ERR_clear_error();
    return error_set(error, ERROR_PROBLEM, "%s%s%s", text, reason != NULL ? ": " : "", reason != NULL ? reason : "");
}
