-- The columns of the table $1, with their versions as in columns.sql, which takes many times longer to run. Each row also has: the
-- file of the leaf $2, that leaf with its ancestors, whether a change to the columns may be in progress, and this query's
-- snapshot. Takes no locks.
SELECT attnum, attname, concat(xmin, attidentity), (SELECT relfilenode FROM pg_class WHERE oid = $2),
       ARRAY(WITH RECURSIVE path(oid) AS (SELECT $2 UNION SELECT inhparent FROM path JOIN pg_inherits ON inhrelid = path.oid) TABLE path),
       bool_or(xmax <> 0) OVER () OR (SELECT xmax <> 0 FROM pg_class WHERE oid = $1), pg_current_snapshot()
  FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum
