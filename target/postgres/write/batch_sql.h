/* One set-based statement for effects that are alike. No I/O. */
#pragma once

#include "postgres/client/pipeline.h"
#include "target/postgres/table/relation.h"

/* Keeps its buffers between uses. */
typedef struct BatchSql BatchSql;

BatchSql *batch_sql_new(void);
void batch_sql_free(BatchSql *builder);

/* `effects` are a run that batch_count_alike() gave. The statement must hit a row for each, and lives until the next
 * call. It has no subject yet. */
Statement batch_sql_build(BatchSql *builder, const GPtrArray *effects);
