-- The relations that the configuration's entries match. $1 and $2 are the entries' schemas and names, '' for a
-- wildcard. $3 and $4 are those of their targets, '' if unchanged. An entry that matches nothing gives a row without a
-- relation. Takes no locks.
WITH entry AS (
    SELECT e.schema, e.name, e.number - 1 AS number, n.oid AS namespace
      FROM ROWS FROM (unnest($1::name[]), unnest($2::name[])) WITH ORDINALITY AS e(schema, name, number)
      LEFT JOIN pg_namespace n ON n.nspname = e.schema
), named AS (
    SELECT e.number, e.schema, e.name, c.oid
      FROM entry e LEFT JOIN pg_class c ON c.relnamespace = e.namespace AND c.relname = e.name
     WHERE e.name <> '' OR e.namespace IS NULL
), matched AS (
    SELECT * FROM named
     UNION ALL
    SELECT e.number, e.schema, c.relname, c.oid
      FROM entry e JOIN pg_class c ON c.relnamespace = e.namespace
     WHERE e.name = '' AND c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relpersistence = 'p'
       AND c.oid NOT IN (SELECT oid FROM named WHERE oid IS NOT NULL)
)
SELECT m.number, m.schema, m.name,
       quote_ident(m.schema) || '.' || CASE m.name WHEN '' THEN '*' ELSE quote_ident(m.name) END,
       m.oid, c.relkind IN ('r', 'p') AND c.relpersistence = 'p', c.relispartition,
       pg_encoding_max_length(pg_char_to_encoding(getdatabaseencoding())) > 1,
       target.schema, target.name, quote_ident(target.schema) || '.' || quote_ident(target.name)
  FROM matched m LEFT JOIN pg_class c USING (oid),
       LATERAL (SELECT coalesce(nullif(($3::name[])[m.number + 1], ''), m.schema),
                       coalesce(nullif(($4::name[])[m.number + 1], ''), m.name)) AS target(schema, name)
 ORDER BY m.schema, m.name
