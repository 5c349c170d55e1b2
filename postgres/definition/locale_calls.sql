-- The LocaleUse of the stored expression $1. Whether it changes case, or orders, by the default collation; whether it
-- uses another collation; whether it reads a text's bytes, or its characters; and whether libc, ICU or the built-in
-- provider does that work.
-- Each call in the tree names its function and the collation of its input: 0 for none, 100 for the default.
WITH call AS (
    -- The source text of a function that is not built in is searched for names too.
    SELECT found[2]::oid AS collid, proname, prorettype,
           concat(proname, ' ', CASE WHEN oid >= 16384 THEN coalesce(pg_get_function_sqlbody(oid), prosrc) END) AS text
      FROM regexp_matches($1, 'funcid (\d+) [^{]*:inputcollid (\d+)', 'g') AS found
      JOIN pg_proc ON oid = found[1]::oid
     UNION ALL
    SELECT found[1]::oid, 'larger', 0, '' FROM regexp_matches($1, 'MINMAX(?:EXPR)? [^{]*:inputcollid (\d+) ', 'g') AS found
), use AS (
    SELECT call.*, folds, orders,
           -- The locale columns differ between versions; as JSON, one that is missing reads as NULL.
           CASE WHEN NOT (folds OR orders OR NOT collisdeterministic) THEN NULL
                WHEN collid <> 100 THEN CASE WHEN coalesce(collctype::text, '') NOT IN ('C', 'POSIX')
                                             THEN ARRAY[collprovider::text] END
                ELSE (SELECT ARRAY[nullif(to_jsonb(d)->>'datlocprovider', 'c'),
                                   CASE WHEN datctype NOT IN ('C', 'POSIX') OR datcollate NOT IN ('C', 'POSIX') THEN 'c' END]
                        FROM pg_database d WHERE datname = current_database()) END AS providers
      FROM call LEFT JOIN pg_collation ON oid = collid,
           LATERAL (SELECT proname ~ 'regex|icn?like|tsvector|^citext'
                               OR text ~* '\m(lower|upper|initcap|casefold|ilike|to_tsvector|regexp_\w+)\M',
                           proname ~ '(lt|le|gt|ge|cmp|larger|smaller)$') AS does(folds, orders)
)
SELECT bool_or(collid = 100 AND folds), bool_or(collid = 100 AND orders),
       bool_or(collid NOT IN (0, 100, 950, 951) AND proname !~ 'cat$|length$'),
       -- 17 is bytea.
       bool_or((collid <> 0 OR proname = 'chr')
               AND text ~* '\m(md5|(octet|bit)_length|hash\w*|ascii|chr|decode|digest|hmac|convert_to|uuid_generate_v[35])\M'
               OR collid <> 0 AND (proname IN ('name', 'char') OR prorettype = 17))
           OR $1 ~ ':resulttype 17 :resultcollid 0 :coerceformat',
       bool_or(collid <> 0 AND proname !~ '(cat|eq|ne)$|^(md5|(octet|bit)_length|text|[blr]trim|replace|split_part|larger)$'),
       bool_or(collid <> 0 AND 'c' = ANY (providers)), bool_or('i' = ANY (providers)), bool_or('b' = ANY (providers))
  FROM use
