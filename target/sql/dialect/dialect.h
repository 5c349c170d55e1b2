/* All that differs between the databases behind the SQL driver. Each database has one Dialect, and a folder for its
 * parts. No other code asks which database it is talking to. No I/O. */
#pragma once

#include "target/sql/dialect/catalog_dialect.h"
#include "target/sql/dialect/ddl_dialect.h"
#include "target/sql/dialect/paging_dialect.h"
#include "target/sql/dialect/session_dialect.h"
#include "target/sql/dialect/state_dialect.h"
#include "target/sql/dialect/type_dialect.h"
#include "target/sql/dialect/write_dialect.h"

typedef struct {
    const char *product;
    const SessionDialect *session;
    const CatalogDialect *catalog;
    const TypeDialect *types;
    const WriteDialect *writes;
    const DdlDialect *ddl;
    const StateDialect *state;
    const PagingDialect *paging; /* NULL if a result can be read row by row */
} Dialect;

extern const Dialect SQLITE_DIALECT;
extern const Dialect MARIADB_DIALECT;
extern const Dialect MYSQL_DIALECT;
extern const Dialect ORACLE_DIALECT;

/* Those that ODBC reaches, and then NULL. A driver reports its database under the name in `product`. */
extern const Dialect *const ODBC_DIALECTS[];
