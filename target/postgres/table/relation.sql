-- Returns those of the tables $1.$2 that the target has. For each, returns the index on exactly its columns in $3, if
-- there is one, and whether the target can convert text from the encoding $4. Takes no locks.
WITH RECURSIVE found AS MATERIALIZED (
    SELECT w.place - 1 AS place, w.key::name[], c.oid, c.relkind
      FROM ROWS FROM (unnest($1::name[]), unnest($2::name[]), unnest($3::text[]))
           WITH ORDINALITY AS w(schema, name, key, place)
      JOIN pg_namespace s ON s.nspname = w.schema
      JOIN pg_class c ON c.relnamespace = s.oid AND c.relname = w.name
), tree AS (
    SELECT place, oid, relkind = 'p' AS is_partitioned FROM found
     UNION ALL
    SELECT place, unnest(ARRAY(SELECT inhrelid FROM pg_inherits WHERE inhparent = tree.oid)), true
      FROM tree WHERE is_partitioned
), whole AS (
    SELECT place,
           bool_or((SELECT relkind = 'f' FROM pg_class WHERE oid = tree.oid)) AS has_foreign,
           string_agg((SELECT format('ALTER TABLE %s SET LOGGED', oid::regclass) FROM pg_class
                        WHERE oid = tree.oid AND relkind = 'r' AND relpersistence <> 'p'), '; ') AS to_log,
           bool_or(EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tree.oid AND tgenabled IN ('A', 'R'))) AS has_triggers
      FROM tree GROUP BY place
)
SELECT c.place, c.oid, c.relkind, whole.has_foreign, whole.to_log, whole.has_triggers,
       (SELECT quote_ident(min(rulename::text)) FROM pg_rewrite
         WHERE ev_class = c.oid AND ev_enabled IN ('A', 'R') AND ev_type <> '1'),
       c.oid IN (SELECT confrelid FROM pg_constraint WHERE contype = 'f'),
       key.indexrelid, key.indisunique AND key.indimmediate,
       -- Whether another index has one of those columns too.
       EXISTS (SELECT FROM pg_index o WHERE o.indrelid = c.oid AND o.indexrelid <> key.indexrelid
                                        AND o.indkey::int2[] && (key.indkey::int2[])[0:key.indnkeyatts - 1]),
       $4::name IN (getdatabaseencoding(), 'SQL_ASCII') OR getdatabaseencoding() = 'SQL_ASCII'
           OR EXISTS (SELECT FROM pg_conversion WHERE condefault AND conforencoding = pg_char_to_encoding($4)
                                                  AND contoencoding = pg_char_to_encoding(getdatabaseencoding()))
  FROM found c
  JOIN whole USING (place)
  LEFT JOIN LATERAL (
        SELECT i.*
          FROM pg_index i
          JOIN pg_class x ON x.oid = i.indexrelid
          JOIN pg_am m ON m.oid = x.relam AND m.amname = 'btree'
         WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL AND i.indnkeyatts = cardinality(c.key)
           AND c.key <@ ARRAY(SELECT a.attname FROM pg_attribute a, generate_series(0, i.indnkeyatts - 1) AS n
                               WHERE a.attrelid = c.oid AND a.attnum = i.indkey[n]
                                 AND a.attcollation = i.indcollation[n])
         ORDER BY NOT (i.indisunique AND i.indimmediate), NOT i.indisprimary, x.relname LIMIT 1) AS key ON true
 ORDER BY c.place
