-- Continues a WITH query `columns`, which is columns.sql for the one table in $1. Adds to each row: the file of the leaf $2, that
-- leaf with its ancestors, whether a change to the columns may be in progress, and this query's snapshot. Takes no locks.
SELECT *, (SELECT relfilenode FROM pg_class WHERE oid = $2),
       ARRAY(WITH RECURSIVE path(oid) AS (SELECT $2 UNION SELECT inhparent FROM path JOIN pg_inherits ON inhrelid = path.oid) TABLE path),
       (SELECT bool_or(xmax <> 0) FROM pg_attribute WHERE attrelid = ANY ($1) AND attnum > 0 AND NOT attisdropped), pg_current_snapshot()
  FROM columns ORDER BY attnum
