/* The error for a value that a column cannot hold. */
#pragma once

#include "target/sql/value/column_codec.h"

/* Returns false. */
bool value_refusal_error(const ColumnCodec *codec, ValueRefusal refusal, const Value *value, const char **sqlstate,
                         GError **error);
