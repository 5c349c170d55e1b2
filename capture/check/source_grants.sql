-- The privileges that this user lacks, for grants_check(). Capture reads the relations $1. `prepare` must still alter
-- or publish the relations $2. $3 names the publication. $4 says whether `prepare` has anything to do, and $5 whether
-- capture has filter guards to store. Takes no locks.
WITH me AS (
    SELECT quote_ident(rolname) AS name, rolinherit FROM pg_roles WHERE rolname = current_user
), relation AS (
    SELECT c.oid, c.relowner, c.relnamespace, format('%s.%I', c.relnamespace::regnamespace, c.relname) AS label
      FROM unnest($1::oid[]) AS listed(oid) JOIN pg_class c USING (oid)
), record AS (
    SELECT c.oid, format('trailhub.%I', c.relname) AS label
      FROM pg_class c
     WHERE c.relnamespace = to_regnamespace('trailhub') AND c.relname IN ('prepared_slots', 'prepared_tables')
), claims AS (
    SELECT oid, 'trailhub.claims' AS label FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') AND relname = 'claims'
), key AS (
    SELECT oid, 'trailhub.ddl_key' AS label FROM pg_class WHERE relnamespace = to_regnamespace('trailhub') AND relname = 'ddl_key'
       AND EXISTS (SELECT FROM pg_proc WHERE proname = $3 AND pronamespace = relnamespace)
), unowned AS (
    SELECT 'TABLE' AS kind, label, relowner AS owner FROM relation
     WHERE oid IN (SELECT unnest($2::oid[])) AND NOT pg_has_role(relowner, 'USAGE')
     UNION ALL
    SELECT 'PUBLICATION', quote_ident(pubname), pubowner FROM pg_publication
     WHERE pubname = $3 AND $4::bool AND NOT pg_has_role(pubowner, 'USAGE')
), missing(rank, complaint, object, statement) AS (
    SELECT 1, 'may not create a schema or a publication in the database', quote_ident(current_database()),
           format('GRANT CREATE ON DATABASE %I TO %s', current_database(), me.name)
      FROM me
     WHERE NOT has_database_privilege(current_database(), 'CREATE')
       AND ((SELECT count(*) FROM record) < 2 OR NOT EXISTS (SELECT FROM pg_publication WHERE pubname = $3))
     UNION ALL
    SELECT 2, 'may not use the schema', n.oid::regnamespace::text,
           format('GRANT USAGE ON SCHEMA %s TO %s', n.oid::regnamespace, me.name)
      FROM me, pg_namespace n
     WHERE (n.oid IN (SELECT relnamespace FROM relation) OR n.nspname = 'trailhub')
       AND NOT has_schema_privilege(n.oid, 'USAGE')
     UNION ALL
    SELECT 3, 'may not create objects in the schema', 'trailhub',
           format('GRANT CREATE ON SCHEMA trailhub TO %s', me.name)
      FROM me
     WHERE (SELECT count(*) FROM record) < 2 AND NOT has_schema_privilege(to_regnamespace('trailhub'), 'CREATE')
     UNION ALL
    SELECT 4, 'may not read', label, format('GRANT SELECT ON %s TO %s', label, me.name)
      FROM me, (SELECT oid, label FROM relation UNION ALL SELECT oid, label FROM record UNION ALL TABLE claims
                UNION ALL TABLE key) AS needed
     WHERE NOT has_table_privilege(oid, 'SELECT')
     UNION ALL
    SELECT 5, 'may not record what `prepare` does in', label,
           format('GRANT INSERT, UPDATE ON %s TO %s', label, me.name)
      FROM me, record
     WHERE $4 AND NOT (has_table_privilege(oid, 'INSERT') AND has_table_privilege(oid, 'UPDATE'))
     UNION ALL
    SELECT 5, 'may not record the configuration''s filters in', label,
           format('GRANT INSERT, UPDATE, DELETE ON %s TO %s', label, me.name)
      FROM me, claims
     WHERE $5::bool AND NOT (has_table_privilege(oid, 'INSERT') AND has_table_privilege(oid, 'UPDATE')
                             AND has_table_privilege(oid, 'DELETE'))
     UNION ALL
    SELECT 6, 'is subject to row security, which would hide rows of', label, format('ALTER ROLE %s BYPASSRLS', me.name)
      FROM me, relation WHERE row_security_active(oid)
     UNION ALL
    -- Do not suggest membership of a superuser's role, which would give away the whole server.
    SELECT 7, 'must own what `prepare` alters or publishes, but does not own', label,
           CASE WHEN o.rolsuper THEN format('ALTER %s %s OWNER TO %s', kind, label, me.name)
                WHEN current_setting('server_version_num')::int >= 160000
                    THEN format('GRANT %I TO %s WITH INHERIT TRUE', o.rolname, me.name)
                WHEN me.rolinherit THEN format('GRANT %I TO %s', o.rolname, me.name)
                ELSE format('GRANT %I TO %2$s; ALTER ROLE %2$s INHERIT', o.rolname, me.name) END
      FROM me, unowned JOIN pg_roles o ON o.oid = owner
)
SELECT me.name || ' ' || complaint, object, statement FROM me, missing ORDER BY rank, object
