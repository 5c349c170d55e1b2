-- How to create the columns of the relation $1, and whether each may need something that a new database lacks.
SELECT a.attname, format_type(a.atttypid, a.atttypmod),
       CASE WHEN a.attcollation <> t.typcollation THEN a.attcollation::regcollation::text END,
       -- From 18 on, NOT NULL can be NOT VALID.
       a.attnotnull AND NOT EXISTS (SELECT FROM pg_constraint k WHERE k.conrelid = a.attrelid AND k.contype = 'n'
                                                                  AND k.conkey[1] = a.attnum AND NOT k.convalidated),
       pg_get_expr(d.adbin, d.adrelid), a.attgenerated = 'v', d.adbin,
       d.adbin IS NOT NULL AND pg_partition_root(a.attrelid) IS NOT NULL,
       -- The collations are none, "default", "C" and "POSIX". An OID that is not built in has five digits or more.
       a.atttypid >= 16384 OR a.attcollation NOT IN (0, 100, 950, 951) OR d.adbin::text ~ '\d{5}',
       a.attnum
  FROM pg_attribute a
  JOIN pg_type t ON t.oid = a.atttypid
  LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated <> ''
 WHERE a.attrelid = $1::regclass AND a.attnum > 0 AND NOT a.attisdropped
 ORDER BY a.attnum
