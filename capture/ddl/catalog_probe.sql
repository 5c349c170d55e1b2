-- The columns of the table $1, as columns.sql gives their versions, each with the file of its leaf $2 and the way up
-- from that; whether a change to it may be under way; and the snapshot in which that holds. Takes no locks.
SELECT attnum, attname, concat(xmin, attidentity), (SELECT relfilenode FROM pg_class WHERE oid = $2),
       ARRAY(WITH RECURSIVE path(oid) AS (SELECT $2 UNION SELECT inhparent FROM path JOIN pg_inherits ON inhrelid = path.oid) TABLE path),
       bool_or(xmax <> 0) OVER (), pg_current_snapshot()
  FROM pg_attribute WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped ORDER BY attnum
