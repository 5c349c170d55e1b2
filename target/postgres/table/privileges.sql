-- Returns the privileges that this user lacks to write to the tables $1.$2, or to create those that are missing, in the
-- form that grants_check() takes. $3 has, for each table, an array of the columns that the source fills. Takes no
-- locks.
WITH me AS (
    SELECT quote_ident(current_user) AS name
), wanted AS MATERIALIZED (
    SELECT w.schema, format('%I.%I', w.schema, w.name) AS label, w.filled::name[], n.oid AS namespace, c.oid, c.relkind
      FROM ROWS FROM (unnest($1::name[]), unnest($2::name[]), unnest($3::text[])) AS w(schema, name, filled)
      LEFT JOIN pg_namespace n ON n.nspname = w.schema
      LEFT JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name
), missing(rank, complaint, object, statement) AS (
    SELECT 1, 'may not create the schema', quote_ident(schema),
           format('GRANT CREATE ON DATABASE %I TO %s', current_database(), me.name)
      FROM me, wanted WHERE namespace IS NULL AND NOT has_database_privilege(current_database(), 'CREATE')
     UNION ALL
    SELECT 2, 'may not use the schema', quote_ident(schema), format('GRANT USAGE ON SCHEMA %I TO %s', schema, me.name)
      FROM me, wanted WHERE NOT has_schema_privilege(namespace, 'USAGE')
     UNION ALL
    SELECT 3, 'may not create tables in the schema', quote_ident(schema),
           format('GRANT CREATE ON SCHEMA %I TO %s', schema, me.name)
      FROM me, wanted WHERE oid IS NULL AND NOT has_schema_privilege(namespace, 'CREATE')
     UNION ALL
    SELECT 4, 'may not read and write', label,
           format('GRANT %s ON %s TO %s', string_agg(privilege, ', ' ORDER BY place), label, me.name)
      FROM me, wanted, unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) WITH ORDINALITY AS p(privilege, place)
     WHERE relkind IN ('r', 'p') AND NOT has_table_privilege(wanted.oid, privilege)
       -- A table is emptied by DELETE, unless it has triggers that must see a TRUNCATE.
       AND (privilege <> 'TRUNCATE'
            OR wanted.oid IN (SELECT unnest(tgrelid || ARRAY(SELECT relid::oid FROM pg_partition_ancestors(tgrelid)))
                                FROM pg_trigger WHERE tgenabled IN ('A', 'R'))
               AND NOT EXISTS (SELECT FROM pg_constraint WHERE confrelid = wanted.oid))
     GROUP BY label, me.name
     UNION ALL
    SELECT 4, 'may not read and write', label, format('GRANT SELECT ON %s TO %s', label, me.name)
      FROM me, wanted WHERE schema = 'trailhub' AND relkind = 'm' AND NOT has_table_privilege(wanted.oid, 'SELECT')
     UNION ALL
    SELECT 5, 'may not draw defaults from the sequence', s.seqrelid::regclass::text,
           format('GRANT USAGE ON SEQUENCE %s TO %s', s.seqrelid::regclass, me.name)
      FROM me, wanted
      JOIN pg_attrdef d ON d.adrelid = wanted.oid
      JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum AND a.attname <> ALL (wanted.filled)
      JOIN pg_depend e ON e.classid = 'pg_attrdef'::regclass AND e.objid = d.oid AND e.refclassid = 'pg_class'::regclass
      JOIN pg_sequence s ON s.seqrelid = e.refobjid
     WHERE NOT has_sequence_privilege(s.seqrelid, 'USAGE, UPDATE')
     UNION ALL
    SELECT 6, 'is subject to row security on', label, format('ALTER ROLE %s BYPASSRLS', me.name)
      FROM me, wanted WHERE row_security_active(oid)
)
SELECT me.name || ' ' || complaint, object, statement FROM me, missing ORDER BY rank, object
