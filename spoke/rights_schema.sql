-- The grant, if one is missing, to create tables in the schema $1.
SELECT CASE WHEN s.oid IS NULL THEN format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user)
            ELSE format('GRANT USAGE, CREATE ON SCHEMA %I TO %I', s.nspname, current_user) END
  FROM (SELECT) AS always LEFT JOIN pg_namespace s ON s.nspname = $1
 WHERE NOT CASE WHEN s.oid IS NULL THEN has_database_privilege(current_database(), 'CREATE')
                ELSE has_schema_privilege(s.oid, 'USAGE') AND has_schema_privilege(s.oid, 'CREATE') END
