-- The copy's tables that the entries write to, with a row for each column. $1 and $2 are the schemas and names of the
-- entries' targets, '' for a wildcard, and $3 says which are skipped. An entry that matches nothing gives a row without
-- a column. Takes no locks.
WITH entry AS (
    SELECT e.*, n.oid AS namespace
      FROM ROWS FROM (unnest($1::name[]), unnest($2::name[]), unnest($3::bool[])) WITH ORDINALITY
           AS e(schema, name, skips, number)
      LEFT JOIN pg_namespace n ON n.nspname = e.schema
)
SELECT number - 1, schema, coalesce(relname, name), format('%I.%I', schema, coalesce(relname, name)), attname
  FROM entry e
  LEFT JOIN pg_class c ON relnamespace = namespace AND relkind IN ('r', 'p') AND (
       relname = name OR name = '' AND NOT relispartition AND (schema, relname) NOT IN (SELECT schema, name FROM entry))
  LEFT JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
 WHERE NOT skips
 ORDER BY 1, 3, attnum
