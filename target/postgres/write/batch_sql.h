/* Builds one INSERT, UPDATE or DELETE for many effects. No I/O. */
#pragma once

#include "postgres/client/pipeline.h"
#include "target/postgres/table/relation.h"

/* Keeps its buffers between uses. */
typedef struct BatchSql BatchSql;

BatchSql *batch_sql_new(void);
void batch_sql_free(BatchSql *builder);

/* `effects` are as batch_visit() gives them. The statement must hit one row for each. It has no subject, and is valid
 * until the next call. */
Statement batch_sql_build(BatchSql *builder, const GPtrArray *effects);
