-- How to create the columns of the relation $1, and whether each may need something that a new database lacks.
SELECT a.attname, format_type(a.atttypid, a.atttypmod),
       CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text END,
       -- From 18 on, NOT NULL can be NOT VALID.
       a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = a.attrelid AND k.contype = 'n'
                                                                  AND k.conkey[1] = a.attnum AND NOT k.convalidated),
       pg_get_expr(d.adbin, d.adrelid), a.attgenerated = 'v', d.adbin,
       d.adbin IS NOT NULL AND pg_partition_root(a.attrelid) IS NOT NULL,
       -- The collations are none, "default", "C" and "POSIX". An OID that is not built in has five digits or more.
       a.atttypid >= 16384 OR a.atttypid IN ('money'::regtype, 'money[]'::regtype)
           OR a.attcollation NOT IN (0, 100, 950, 951) OR d.adbin::text ~ '\d{5}',
       a.attnum,
       (SELECT pg_get_expr(adbin, adrelid) FROM pg_attrdef
         WHERE adrelid = a.attrelid AND adnum = a.attnum AND a.attgenerated = ''),
       CASE a.attidentity WHEN 'a' THEN 'ALWAYS' WHEN 'd' THEN 'BY DEFAULT' END,
       -- The value of rows that are older than the column. A partitioned table has it only in its partitions.
       CASE WHEN a.atthasmissing THEN array_to_string(a.attmissingval, '')
            WHEN (SELECT relkind = 'p' FROM pg_class WHERE oid = a.attrelid) THEN (
                WITH RECURSIVE tree(oid) AS (
                    SELECT a.attrelid UNION ALL SELECT inhrelid FROM tree JOIN pg_inherits ON inhparent = tree.oid)
                SELECT missing FROM tree, LATERAL (
                    SELECT array_to_string(attmissingval, '') FROM pg_attribute
                     WHERE attrelid = tree.oid AND attname = a.attname AND atthasmissing OFFSET 0) AS m(missing)
                 LIMIT 1)
       END,
       CASE WHEN t.typstorage = 'p' THEN NULL WHEN a.attcompression = 'l' THEN 'lz4' WHEN a.attcompression = 'p' THEN 'pglz'
            ELSE current_setting('default_toast_compression') END,
       a.attcompression <> ''
  FROM pg_attribute a
  JOIN pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated <> ''
 WHERE a.attrelid = $1::regclass AND a.attnum > 0 AND NOT a.attisdropped
 ORDER BY a.attnum
