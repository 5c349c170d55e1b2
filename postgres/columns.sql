-- The columns of the tables whose OIDs are $1, in order. Takes no locks.
WITH RECURSIVE base AS (
    SELECT oid AS domain, typbasetype AS type, typtypmod AS typmod FROM pg_type WHERE typtype = 'd'
     UNION ALL
    SELECT base.domain, t.typbasetype, t.typtypmod FROM base JOIN pg_type t ON t.oid = base.type AND t.typtype = 'd'
), collations AS (
    -- The locale columns differ between versions; as JSON, one that is missing reads as NULL.
    SELECT c.oid, c.collname, c.collisdeterministic,
           CASE WHEN c.collprovider = 'd' THEN coalesce(d.fields->>'datlocprovider', 'c')
                ELSE c.collprovider::text END AS provider,
           CASE WHEN c.collprovider = 'd' THEN d.fields->>'datcollate' ELSE c.collcollate::text END AS locale
      FROM pg_collation c,
           (SELECT to_jsonb(d) FROM pg_database d WHERE datname = current_database()) AS d(fields)
)
SELECT a.attrelid, a.attname, a.attnum, a.atttypid, a.atttypmod, format_type(a.atttypid, a.atttypmod),
       coalesce(b.type, a.atttypid),
       CASE WHEN c.collname = 'default' AND c.provider = 'c' THEN c.locale ELSE c.collname END,
       c.collisdeterministic,
       c.provider = 'b' OR c.provider = 'c' AND c.locale IN ('C', 'POSIX'),
       a.attgenerated, convert_to(a.attname, getdatabaseencoding()), u.typtype = 'e',
       concat(a.xmin, a.attidentity), format_type(u.oid, coalesce(b.typmod, a.atttypmod)), coalesce(b.typmod, a.atttypmod),
       a.attnotnull
  FROM unnest($1::oid[]) WITH ORDINALITY AS t(oid, number)
  JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
  LEFT JOIN (base b JOIN pg_type bt ON bt.oid = b.type AND bt.typtype <> 'd') ON b.domain = a.atttypid
  JOIN pg_type u ON u.oid = coalesce(b.type, a.atttypid)
  LEFT JOIN collations c ON c.oid = a.attcollation
 ORDER BY t.number, a.attnum
