#include "target/dsn/target_dsn.h"

#include "postgres/client/dsn.h"
#include "target/postgres/driver.h"
#include "target/sql/driver.h"

TargetDsn *target_dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error)
{
    const TargetDsn dsn =
        sql_dsn_is_meant(configured)
            ? (TargetDsn){&SQL_DRIVER, sql_dsn_resolve(config, configured, error), (GDestroyNotify)sql_dsn_free}
            : (TargetDsn){&POSTGRES_DRIVER, dsn_resolve(config, configured, error), (GDestroyNotify)dsn_free};

    return dsn.parsed != NULL ? g_memdup2(&dsn, sizeof dsn) : NULL;
}

void target_dsn_free(TargetDsn *dsn)
{
    dsn->free_parsed(dsn->parsed);
    g_free(dsn);
}

bool target_dsn_check_workers(const TargetDsn *dsn, uint32_t workers, GError **error)
{
    if (workers <= 1 || dsn->driver->takes_workers) {
        return true;
    }
    error_set(error, ERROR_CONFIG, "`workers: %u` is not supported on a sqlite: or odbc: target", workers);
    return error_hint(error, "remove `workers` from this spoke; only PostgreSQL is written in parallel");
}
