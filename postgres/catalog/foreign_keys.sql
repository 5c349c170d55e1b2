-- The foreign keys between the tables whose OIDs are $1. Takes no locks.
SELECT DISTINCT ON (conrelid, confrelid, conkey, confkey)
       conrelid, confrelid, quote_ident(conname), array_to_string(conkey, ' '), array_to_string(confkey, ' ')
  FROM pg_constraint
 WHERE contype = 'f' AND conrelid IN (SELECT unnest($1::oid[])) AND confrelid IN (SELECT unnest($1::oid[]))
 ORDER BY conrelid, confrelid, conkey, confkey, conname
