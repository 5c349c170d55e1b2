/* One set-based statement for effects that are alike. No I/O. */
#pragma once

#include "postgres/pipeline.h"
#include "spoke/batch.h"

/* Keeps its buffers between uses. */
typedef struct SetSql SetSql;

SetSql *set_sql_new(void);
void set_sql_free(SetSql *builder);

/* `effects` are a run that batch_count_alike() gave. The statement must hit a row for each, and lives until the next
 * call. It has no subject yet. */
Statement set_sql_build(SetSql *builder, const GPtrArray *effects);
