-- The columns of the relations $1 that hold money, at any depth of their types. Takes no locks.
WITH RECURSIVE own AS MATERIALIZED (
    SELECT attrelid, attnum, attname, atttypid
      FROM pg_attribute
     WHERE attrelid = ANY ($1::oid[]) AND (atttypid >= 16384 OR atttypid IN ('money'::regtype, 'money[]'::regtype))
), held(root, type) AS (
    SELECT atttypid, atttypid FROM own
     UNION
    SELECT root, inside
      FROM held, LATERAL (SELECT * FROM pg_type WHERE oid = held.type OFFSET 0) AS t,
           unnest(ARRAY[t.typbasetype, t.typelem, (SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))]
                  || ARRAY(SELECT atttypid FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0)) AS inside
     WHERE inside <> 0
)
SELECT attrelid, attnum, attname FROM own WHERE atttypid IN (SELECT root FROM held WHERE type = 'money'::regtype)
 ORDER BY attrelid, attnum
