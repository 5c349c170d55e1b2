/* A spoke's DSN, and the driver that it chooses: `sqlite:` and `odbc:` are for target/sql/, all else is PostgreSQL. */
#pragma once

#include "config/config.h"
#include "target/target.h"

typedef struct {
    const TargetDriver *driver;
    void *parsed; /* for TargetOptions */
    GDestroyNotify free_parsed;
} TargetDsn;

/* Expands its variables and checks it. Fails with ERROR_CONFIG. */
TargetDsn *target_dsn_resolve(const Config *config, const ConfigDsn *configured, GError **error);
void target_dsn_free(TargetDsn *dsn);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TargetDsn, target_dsn_free)

/* Fails with ERROR_CONFIG if the driver cannot write through so many connections. */
MUST_CHECK bool target_dsn_check_workers(const TargetDsn *dsn, uint32_t workers, GError **error);
