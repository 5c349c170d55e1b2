-- The columns of the tables $1 whose type is large or has no equality operator. It looks inside domains,
-- arrays, ranges and composite types. Takes no locks.
WITH RECURSIVE used AS (
    SELECT t.place, a.attnum, a.attname, a.atttypid
      FROM unnest($1::oid[]) WITH ORDINALITY AS t(oid, place)
      JOIN pg_attribute a ON a.attrelid = t.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated <> 'v'
), part AS (
    SELECT DISTINCT atttypid AS whole, atttypid AS type FROM used
     UNION
    SELECT part.whole, within.type
      FROM part JOIN pg_type t ON t.oid = part.type,
           LATERAL (SELECT t.typbasetype WHERE t.typtype = 'd'
                     UNION ALL
                    SELECT t.typelem WHERE t.typsubscript = 'array_subscript_handler'::regproc
                     UNION ALL
                    SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid)
                     UNION ALL
                    SELECT atttypid FROM pg_attribute
                     WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped) AS within(type)
), comparable AS (
    SELECT opcintype AS type FROM pg_opclass JOIN pg_am m ON m.oid = opcmethod
     WHERE opcdefault AND m.amname IN ('btree', 'hash')
), trait AS (
    -- Large means of unlimited size, and neither a string nor a number: bytea, json, jsonb, xml, tsvector, geometry...
    SELECT part.whole, bool_or(t.typlen = -1 AND t.typcategory IN ('U', 'G')) AS is_large,
           bool_or(t.oid NOT IN (SELECT type FROM comparable
                                  UNION ALL
                                 SELECT castsource FROM pg_cast JOIN comparable ON type = casttarget
                                  WHERE castmethod = 'b' AND castcontext = 'i')) AS lacks_equality
      FROM part JOIN pg_type t ON t.oid = part.type
     WHERE t.typtype = 'b' AND t.typsubscript <> 'array_subscript_handler'::regproc
     GROUP BY part.whole
)
SELECT used.place - 1, used.attname
  FROM used JOIN trait ON trait.whole = used.atttypid
 WHERE is_large OR lacks_equality
 ORDER BY used.place, used.attnum
