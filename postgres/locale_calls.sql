-- What the stored expression $1 asks of collations: to change case or to order by the default, or anything by another.
-- And what of the encoding: a text's bytes, or where its characters end.
-- Each call in such a tree names its function and the collation of its input: 0 for none, 100 for the default.
SELECT bool_or(call[2] = '100' AND proname ~ '^(lower|upper|initcap|casefold)$|regex|icn?like|tsvector|^citext'),
       bool_or(call[2] = '100' AND proname ~ '(lt|le|gt|ge|cmp|larger|smaller)$')
           OR $1 ~ 'MINMAX(EXPR)? [^{]*:inputcollid 100 ',
       bool_or(call[2] NOT IN ('0', '100', '950', '951') AND proname !~ 'cat$|length$'),
       -- Of a function that is not built in, the text is searched for those names too. 17 is bytea.
       bool_or((call[2] <> '0' OR proname = 'chr')
               AND concat(proname, ' ', CASE WHEN oid >= 16384 THEN coalesce(pg_get_function_sqlbody(oid), prosrc) END)
                   ~* '\m(md5|(octet|bit)_length|hash\w*|ascii|chr|decode|digest|hmac|convert_to|uuid_generate_v[35])\M'
               OR call[2] <> '0' AND (proname IN ('name', 'char') OR prorettype = 17))
           OR $1 ~ ':resulttype 17 :resultcollid 0 :coerceformat',
       bool_or(call[2] <> '0' AND proname !~ '(cat|eq|ne)$|^(md5|(octet|bit)_length|text|[blr]trim|replace|split_part)$')
  FROM regexp_matches($1, 'funcid (\d+) [^{]*:inputcollid (\d+)', 'g') AS call
  JOIN pg_proc ON oid = call[1]::oid
