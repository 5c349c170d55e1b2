-- The sequences that the tables whose OIDs are $1 own or use in defaults, and those named by the schemas $2 and the
-- names $3, with '' for a wildcard. Each comes with a column whose default uses it, preferably its owner. Takes no
-- locks.
WITH tied(sequence, tie, relation, attnum) AS (
    SELECT d.objid, CASE d.deptype WHEN 'a' THEN 0 ELSE 1 END, d.refobjid, d.refobjsubid
      FROM unnest($1::oid[]) AS t(oid),
           LATERAL (SELECT * FROM pg_depend WHERE refclassid = 'pg_class'::regclass AND refobjid = t.oid OFFSET 0) AS d
     WHERE d.classid = 'pg_class'::regclass AND d.deptype IN ('a', 'i') AND d.refobjsubid > 0
     UNION ALL
    SELECT c.oid, 2, 0, 0 FROM ROWS FROM (unnest($2::name[]), unnest($3::name[])) AS w(schema, name)
      JOIN pg_namespace n ON n.nspname = w.schema
      JOIN pg_class c ON c.relnamespace = n.oid AND c.relkind = 'S' AND w.name IN (c.relname, '')
     WHERE cardinality($2::name[]) > 0
     UNION ALL
    SELECT d.refobjid, 3, f.adrelid, f.adnum
      FROM pg_attrdef f, LATERAL (SELECT * FROM pg_depend WHERE classid = 'pg_attrdef'::regclass AND objid = f.oid OFFSET 0) AS d
     WHERE f.adrelid = ANY ($1::oid[]) AND d.refclassid = 'pg_class'::regclass
)
SELECT DISTINCT ON (t.sequence) n.nspname, c.relname, t.sequence::regclass, t.tie, t.relation,
       (SELECT attname FROM pg_attribute WHERE attrelid = t.relation AND attnum = t.attnum),
       format_type(s.seqtypid, NULL), s.seqincrement, s.seqmin, s.seqmax, s.seqstart, s.seqcycle,
       has_table_privilege(t.sequence, 'SELECT') AND has_schema_privilege(n.oid, 'USAGE'),
       u.relation, (SELECT attname FROM pg_attribute WHERE attrelid = u.relation AND attnum = u.attnum)
  FROM (SELECT DISTINCT ON (sequence) * FROM tied ORDER BY sequence, tie, relation, attnum) AS t
  LEFT JOIN tied u ON u.sequence = t.sequence AND u.tie = 3,
       LATERAL (SELECT * FROM pg_sequence WHERE seqrelid = t.sequence OFFSET 0) AS s,
       LATERAL (SELECT relname, relnamespace FROM pg_class WHERE oid = t.sequence OFFSET 0) AS c
  JOIN pg_namespace n ON n.oid = c.relnamespace
 ORDER BY t.sequence, (u.relation, u.attnum) <> (t.relation, t.attnum), u.relation, u.attnum
