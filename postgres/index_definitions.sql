-- How to create the keys and indexes of the table $1, the primary key first.
SELECT x.relname, k.oid IS NOT NULL, i.indisunique,
       coalesce(pg_get_constraintdef(k.oid),
                substr(pg_get_indexdef(i.indexrelid),
                       length(format('CREATE %sINDEX %I ON %s%s ', CASE WHEN i.indisunique THEN 'UNIQUE ' END, x.relname,
                                     CASE x.relkind WHEN 'I' THEN 'ONLY ' END, i.indrelid::regclass)) + 1))
  FROM pg_index i
  JOIN pg_class x ON x.oid = i.indexrelid
  LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.conrelid = i.indrelid AND k.contype IN ('p', 'u', 'x')
 WHERE i.indrelid = $1::regclass AND i.indisvalid
 ORDER BY NOT i.indisprimary, x.relname
