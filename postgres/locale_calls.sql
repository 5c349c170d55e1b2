-- What the stored expression $1 asks of collations: to change case or to order by the default, or anything by another.
-- Each call in such a tree names its function and the collation of its input: 0 for none, 100 for the default.
SELECT bool_or(call[2] = '100' AND proname ~ '^(lower|upper|initcap|casefold)$|regex|icn?like|tsvector|^citext'),
       bool_or(call[2] = '100' AND proname ~ '(lt|le|gt|ge|cmp|larger|smaller)$')
           OR $1 ~ 'MINMAX(EXPR)? [^{]*:inputcollid 100 ',
       bool_or(call[2] NOT IN ('0', '100', '950', '951') AND proname !~ 'cat$|length$')
  FROM regexp_matches($1, 'funcid (\d+) [^{]*:inputcollid (\d+)', 'g') AS call
  JOIN pg_proc ON oid = call[1]::oid
