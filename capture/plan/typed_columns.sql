-- Finds the values of the types $2 in the columns of the tables $1, also inside domains, arrays and composite types. For each:
-- the table's index in $1, the column, an expression that gives the values, whether they are of the type lo, and their type. A
-- plain oid is listed only if the database has a large object. Takes no locks.
WITH RECURSIVE part AS (
    SELECT t.place, a.attname, quote_ident(a.attname) COLLATE "C" AS expression, a.atttypid AS type, false AS is_lo
      FROM unnest($1::oid[]) WITH ORDINALITY AS t(oid, place)
      JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped
     WHERE a.atttypid >= 16384 OR a.atttypid = ANY ($2::regtype[]::oid[] || ARRAY(
               SELECT oid FROM pg_type WHERE oid < 16384 AND typelem = ANY ($2::regtype[])))
     UNION ALL
    SELECT part.place, part.attname, within.expression, within.type, part.is_lo OR t.typtype = 'd' AND t.typname = 'lo'
      FROM part JOIN pg_type t ON t.oid = part.type,
           LATERAL (SELECT part.expression, t.typbasetype WHERE t.typtype = 'd'
                     UNION ALL
                    SELECT format('unnest(%s)', part.expression), t.typelem
                     WHERE t.typtype = 'b' AND t.typsubscript = 'array_subscript_handler'::regproc
                     UNION ALL
                    SELECT format('(%s).%I', part.expression, attname), atttypid FROM pg_attribute
                     WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) AS within(expression, type)
)
SELECT place - 1, attname, expression, is_lo, quote_ident(attname), type::regtype
  FROM part
 WHERE type = ANY ($2::regtype[]) AND (type <> 'oid'::regtype OR is_lo OR EXISTS (SELECT FROM pg_largeobject_metadata))
 ORDER BY place, NOT is_lo, attname
