-- The target's table $1.$2; the index, if it has one, that finds a row by exactly the columns $3; and whether it can
-- take text in the encoding $4.
SELECT c.oid, c.relkind,
       c.relpersistence = 'p' AND NOT EXISTS (SELECT FROM pg_partition_tree(c.oid) JOIN pg_class l ON l.oid = relid
                                               WHERE l.relpersistence <> 'p' OR l.relkind = 'f'),
       EXISTS (SELECT FROM pg_trigger g
                WHERE g.tgenabled IN ('A', 'R')
                  AND (g.tgrelid = c.oid OR g.tgrelid IN (SELECT relid FROM pg_partition_tree(c.oid)))),
       EXISTS (SELECT FROM pg_constraint k WHERE k.confrelid = c.oid),
       key.indexrelid, key.indisunique AND key.indimmediate,
       -- Whether another index has one of those columns too.
       EXISTS (SELECT FROM pg_index o WHERE o.indrelid = c.oid AND o.indexrelid <> key.indexrelid
                                        AND o.indkey::int2[] && (key.indkey::int2[])[0:key.indnkeyatts - 1]),
       $4::name IN (getdatabaseencoding(), 'SQL_ASCII') OR getdatabaseencoding() = 'SQL_ASCII'
           OR EXISTS (SELECT FROM pg_conversion WHERE condefault AND conforencoding = pg_char_to_encoding($4)
                                                  AND contoencoding = pg_char_to_encoding(getdatabaseencoding()))
  FROM pg_class c
  JOIN pg_namespace s ON s.oid = c.relnamespace
  LEFT JOIN LATERAL (
        SELECT i.*
          FROM pg_index i
          JOIN pg_class x ON x.oid = i.indexrelid
          JOIN pg_am m ON m.oid = x.relam AND m.amname = 'btree'
         WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL
           AND i.indnkeyatts = cardinality($3::name[])
           AND $3::name[] <@ ARRAY(SELECT a.attname FROM pg_attribute a, generate_series(0, i.indnkeyatts - 1) AS n
                                    WHERE a.attrelid = c.oid AND a.attnum = i.indkey[n]
                                      AND a.attcollation = i.indcollation[n])
         ORDER BY NOT (i.indisunique AND i.indimmediate), NOT i.indisprimary, x.relname LIMIT 1) AS key ON true
 WHERE s.nspname = $1 AND c.relname = $2
