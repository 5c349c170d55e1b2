/* PostgreSQL's error codes, as far as the file names them. */
#pragma once

#include "base/error.h"

/* A statement that finds no row, or too many, is taken to have failed with these. */
#define MISSING_ROW "02000"
#define TOO_MANY_ROWS "21000"

#define VALUE_TOO_LONG "22001"
#define INVALID_TEXT "22P02"
#define UNIQUE_VIOLATION "23505"

/* The reaction to a code, or to a class of them. */
ErrorCode sqlstate_classify(const char *sqlstate);
/* Whether the code is for a row that is refused for its own values, whatever other rows there are. INVALID_TEXT is not
 * among them: it is what an enum's new label gives, which a load adds. */
bool sqlstate_refuses_values(const char *sqlstate);
