-- Those of the tables named by the schemas $1 and the names $2 that the target has: a row for each column, or one for a
-- table that has none. Takes no locks.
WITH found AS MATERIALIZED (
    SELECT w.place - 1 AS place, c.oid, c.relkind = 'r' AND c.relpersistence = 'p' AS is_ordinary,
           EXISTS (SELECT FROM pg_trigger WHERE tgrelid = c.oid AND tgenabled IN ('A', 'R')) AS has_triggers,
           -- The columns of a unique B-tree, the primary key's if there is one.
           (SELECT (i.indkey::int2[])[0:i.indnkeyatts - 1] FROM pg_index i
             WHERE i.indrelid = c.oid AND i.indisunique AND NOT i.indisexclusion AND i.indisvalid
               AND i.indpred IS NULL AND i.indexprs IS NULL
             ORDER BY NOT i.indisprimary, i.indexrelid LIMIT 1) AS key
      FROM ROWS FROM (unnest($1::name[]), unnest($2::name[])) WITH ORDINALITY AS w(schema, name, place)
      JOIN pg_namespace n ON n.nspname = w.schema
      JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name
)
SELECT f.place, f.oid, f.is_ordinary, f.has_triggers, cardinality(f.key),
       a.attname, quote_ident(a.attname), a.atttypid, a.atttypmod, a.attgenerated <> '', a.attnum = ANY (f.key),
       (a.attnotnull OR t.typnotnull) AND NOT a.atthasdef AND a.attidentity = '' AND t.typdefault IS NULL
  FROM found f
  LEFT JOIN pg_attribute a ON a.attrelid = f.oid AND a.attnum > 0 AND NOT a.attisdropped
  LEFT JOIN pg_type t ON t.oid = a.atttypid
 ORDER BY f.place, a.attnum
