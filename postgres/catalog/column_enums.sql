-- The labels of each enum that a column of the tables whose OIDs are $1 holds, at any depth. Takes no locks.
WITH RECURSIVE held(relation, attnum, type, is_scalar) AS (
    SELECT attrelid, attnum, atttypid, true FROM unnest($1::oid[]) AS t(oid) JOIN pg_attribute ON attrelid = t.oid
     WHERE NOT attisdropped AND atttypid >= 16384
     UNION
    SELECT relation, attnum, part.type, is_scalar AND t.typtype = 'd'
      FROM held, LATERAL (SELECT * FROM pg_type WHERE oid = held.type OFFSET 0) AS t,
           LATERAL (SELECT greatest(t.typbasetype, t.typelem)
                     UNION ALL SELECT a.atttypid FROM pg_attribute a WHERE a.attrelid = t.typrelid
                     UNION ALL SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)) AS part(type)
     WHERE part.type >= 16384
)
SELECT relation, attnum, is_scalar, t.oid, (SELECT nspname FROM pg_namespace WHERE oid = t.typnamespace), t.typname,
       format_type(t.oid, NULL), e.enumlabel, convert_to(e.enumlabel, getdatabaseencoding()), e.oid, e.xmin
  FROM held, LATERAL (SELECT * FROM pg_type WHERE oid = held.type OFFSET 0) AS t JOIN pg_enum e ON e.enumtypid = t.oid
 ORDER BY relation, attnum, t.oid, e.enumsortorder
