-- Whether the target is a standby, its own monetary locale, and whether the ledger can be read: NULL if there is none.
SELECT pg_is_in_recovery(), (SELECT reset_val FROM pg_settings WHERE name = 'lc_monetary'),
       (SELECT has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')
          FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') AND relname = 'tables')
