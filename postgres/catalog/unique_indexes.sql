-- The usable unique indexes of the relations whose OIDs are $1, with a row for each key column. Takes no locks.
SELECT i.indrelid, k.place = 0, quote_ident(x.relname), i.indisprimary,
       -- A partitioned table's own replica identity means nothing.
       i.indisreplident AND x.relkind = 'i', a.attname,
       a.attnotnull AND a.attnum NOT IN (SELECT conkey[1] FROM pg_constraint
                                          WHERE conrelid = i.indrelid AND contype = 'n' AND NOT convalidated)
  FROM pg_index i
  JOIN pg_class x ON x.oid = i.indexrelid
 CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS k(place)
  JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k.place]
 WHERE i.indrelid IN (SELECT unnest($1::oid[]))
   AND i.indisunique AND i.indimmediate AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
 ORDER BY i.indrelid, x.relname, k.place
