/* What the type of a source's column says about its values. A domain counts as its base type. */
#pragma once

#include "target/logical_type.h"

#include <stdbool.h>

enum {
    UNLIMITED = -1,
    CHARACTER_BYTES = 4 /* the most, in UTF-8 */
};

typedef struct {
    LogicalType logical;
    unsigned bytes;         /* of an integer or a float */
    int precision;          /* the digits of a boolean, an integer or a decimal; or UNLIMITED */
    int scale;              /* those after the point, also of a second; it may be negative */
    int64_t max_characters; /* of its text, but for rare dates; or UNLIMITED */
    bool is_uuid;
    bool is_padded; /* spaces at its end have no meaning */
    bool is_plain;  /* its text is ASCII, and no collation takes two values for equal */
} SourceType;

SourceType source_type_of(const Pb__Column *column);
