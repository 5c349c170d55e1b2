-- The grants that are missing for the privileges $2 on the table $1, of which the source fills the columns $3; and the
-- remedy if row security applies.
SELECT concat_ws('; ',
           CASE WHEN NOT has_schema_privilege(c.relnamespace, 'USAGE')
                THEN format('GRANT USAGE ON SCHEMA %s TO %I', c.relnamespace::regnamespace, current_user) END,
           (SELECT 'GRANT ' || string_agg(p, ', ') || format(' ON %s TO %I', c.oid::regclass, current_user)
              FROM unnest($2::text[]) AS p WHERE NOT has_table_privilege(c.oid, p)),
           (SELECT 'GRANT USAGE ON SEQUENCE ' || string_agg(s.seqrelid::regclass::text, ', ')
                       || format(' TO %I', current_user)
              FROM pg_attrdef d
              JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum AND a.attname <> ALL ($3::name[])
              JOIN pg_depend e ON e.classid = 'pg_attrdef'::regclass AND e.objid = d.oid
                              AND e.refclassid = 'pg_class'::regclass
              JOIN pg_sequence s ON s.seqrelid = e.refobjid
             WHERE d.adrelid = c.oid AND NOT has_sequence_privilege(s.seqrelid, 'USAGE, UPDATE'))),
       CASE WHEN row_security_active(c.oid) THEN format('ALTER ROLE %I BYPASSRLS', current_user) END
  FROM pg_class c WHERE c.oid = $1
