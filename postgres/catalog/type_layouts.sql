-- For each of the types $1 that holds composite values, at any depth: their attributes, in their order.
WITH RECURSIVE held AS (
    SELECT root, root AS type, '{}'::int2[] AS path, NULL::text COLLATE "C" AS attribute FROM unnest($1::oid[]) AS root
     UNION ALL
    SELECT r.root, part.type, r.path || part.place, part.attribute
      FROM held r
      JOIN pg_type t ON t.oid = r.type AND t.oid >= 16384
     CROSS JOIN LATERAL (
            SELECT a.atttypid, a.attnum, format('%I %s', a.attname, format_type(a.atttypid, a.atttypmod))
              FROM pg_attribute a WHERE a.attrelid = t.typrelid AND a.attnum > 0 AND NOT a.attisdropped
             UNION ALL
            SELECT inside, 0::int2, NULL
              FROM unnest(ARRAY[t.typbasetype, t.typelem,
                                (SELECT rngsubtype FROM pg_range WHERE t.oid IN (rngtypid, rngmultitypid))]) AS inside
             WHERE inside <> 0) AS part(type, place, attribute)
)
SELECT root, string_agg(attribute, ', ' ORDER BY path) FROM held WHERE attribute IS NOT NULL GROUP BY root
