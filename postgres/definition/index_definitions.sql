-- How to create the keys and indexes of the table $1, the primary key first, and whether each may need something that
-- a new database lacks; and its OID and the numbers of its columns.
SELECT x.relname, k.oid IS NOT NULL, i.indisunique, coalesce(pg_get_constraintdef(k.oid), own.definition),
       CASE WHEN i.indisunique OR i.indisexclusion THEN replace(own.definition, ') NULLS NOT DISTINCT', ')') END,
       concat(i.indexprs, i.indpred),
       -- citext folds case by the database's locale, whatever the column's collation.
       CASE WHEN 16384 <= ANY (i.indclass::oid[]) THEN
           EXISTS (SELECT FROM pg_opclass WHERE oid = ANY (i.indclass::oid[]) AND opcname LIKE 'citext%')
       END,
       16384 <= ANY (i.indclass::oid[] || i.indcollation::oid[]) OR concat(i.indexprs, i.indpred) ~ '\d{5}',
       i.indexrelid, used.numbers
  FROM pg_index i
  JOIN pg_class x ON x.oid = i.indexrelid
  LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.conrelid = i.indrelid AND k.contype IN ('p', 'u', 'x'),
       substr(pg_get_indexdef(i.indexrelid),
              length(format('CREATE %sINDEX %I ON %s%s ', CASE WHEN i.indisunique THEN 'UNIQUE ' END, x.relname,
                            CASE x.relkind WHEN 'I' THEN 'ONLY ' END, i.indrelid::regclass)) + 1) AS own(definition),
       LATERAL (SELECT string_agg(attnum::text, ' ') FROM pg_attribute
                 WHERE attrelid = i.indrelid
                   AND (attnum = ANY (i.indkey::int2[])
                        OR strpos(concat(i.indexprs, i.indpred), format(':varattno %s ', attnum)) > 0)) AS used(numbers)
 WHERE i.indrelid = $1::regclass AND i.indisvalid
 ORDER BY NOT i.indisprimary, x.relname
