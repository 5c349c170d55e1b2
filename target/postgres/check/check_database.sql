-- Returns whether the target is a standby, whether the target state is readable (NULL if there is none), and the GRANT
-- for temporary tables if the user lacks that privilege.
SELECT pg_is_in_recovery(),
       (SELECT has_schema_privilege(relnamespace, 'USAGE') AND has_table_privilege(oid, 'SELECT')
          FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') AND relname = 'tables'),
       CASE WHEN NOT has_database_privilege(current_database(), 'TEMPORARY')
            THEN format('GRANT TEMPORARY ON DATABASE %I TO %I', current_database(), current_user) END
