-- The tables that $1.$2 may have meant; $2 is '' for a wildcard. For each: which part differs, the name to compare, and its
-- label. Takes no locks.
WITH schema AS (
    SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'trailhub')
), listable AS (
    SELECT nspname, relname, format('%I.%I', nspname, relname) AS label
      FROM schema JOIN pg_class ON relnamespace = schema.oid WHERE relkind IN ('r', 'p')
)
SELECT 'name' AS differs, relname, label FROM listable WHERE nspname = $1
 UNION ALL
SELECT 'schema', nspname,
       coalesce((SELECT min(label) FROM listable l WHERE l.nspname = s.nspname AND lower(relname) = lower($2::name)),
                quote_ident(nspname) || '.' || CASE $2 WHEN '' THEN '*' ELSE quote_ident($2) END)
  FROM schema s WHERE NOT EXISTS (SELECT FROM schema WHERE nspname = $1)
 UNION ALL
SELECT 'place', relname, label FROM listable WHERE relname = $2
 ORDER BY 3
