-- The columns that rows of the leaf $2 may have had in the log, each with its number and version in the table $1. $3 are the numbers
-- of the table's columns that were dropped before any such row. $4 says whether the log has stored generated columns. Takes no locks.
WITH dropped AS MATERIALIZED (
    SELECT attnum, attlen, xmin FROM pg_attribute WHERE attrelid = $1 AND attisdropped AND attnum <> ALL ($3::int2[])
)
SELECT CASE WHEN NOT own.attisdropped THEN t.attnum WHEN $1 = $2 THEN own.attnum
            WHEN c.relispartition AND same.count = 1 THEN same.attnum END,
       t.xmin, own.attisdropped, own.attlen, convert_to(own.attname, getdatabaseencoding()),
       CASE WHEN own.atthasmissing THEN convert_to(array_to_string(own.attmissingval, ''), getdatabaseencoding()) END,
       c.relfilenode
  FROM pg_class c
  JOIN pg_attribute own ON own.attrelid = c.oid AND own.attnum > 0
  LEFT JOIN pg_attribute t ON t.attrelid = $1 AND t.attname = own.attname AND NOT t.attisdropped,
       -- A dropped column has no name. But a partition loses it in the same statement as its table.
       LATERAL (SELECT count(*), min(attnum) AS attnum FROM dropped WHERE xmin = own.xmin AND attlen = own.attlen) AS same
 WHERE c.oid = $2
   AND CASE WHEN NOT own.attisdropped THEN own.attgenerated = '' OR own.attgenerated = 's' AND $4
            WHEN $1 = $2 THEN own.attnum <> ALL ($3::int2[])
            ELSE same.count > 0 OR NOT c.relispartition END
 ORDER BY own.attnum
