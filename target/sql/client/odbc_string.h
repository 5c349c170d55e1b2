/* An ODBC connection string: KEYWORD=value;KEYWORD={value}. It may contain a password, so no error quotes it. No I/O.
 */
#pragma once

#include "base/error.h"

typedef struct OdbcString OdbcString;

/* Fails with ERROR_CONFIG. */
OdbcString *odbc_string_parse(const char *text, GError **error);
void odbc_string_free(OdbcString *string);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(OdbcString, odbc_string_free)

/* NULL if the keyword is not there. */
const char *odbc_string_value(const OdbcString *string, const char *keyword);
/* The text for the driver, with the options that the dialects need. */
char *odbc_string_format(const OdbcString *string);
/* A copy of a driver's message, with asterisks in place of the passwords. */
char *odbc_string_hide_secrets(const OdbcString *string, const char *message);
