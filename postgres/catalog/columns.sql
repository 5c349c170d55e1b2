-- The columns of the tables whose OIDs are $1, in order. Takes no locks, and scans no catalog.
WITH attribute AS MATERIALIZED (
    -- Groups the columns by type and collation, so that each is looked up once.
    SELECT atttypid, atttypmod, attcollation, array_agg(number) AS numbers, array_agg(attrelid) AS relations,
           array_agg(attname) AS names, array_agg(attnum) AS attnums, array_agg(attgenerated) AS generations,
           array_agg(concat(xmin, attidentity)) AS versions, array_agg(attnotnull) AS not_nulls
      FROM unnest($1::oid[]) WITH ORDINALITY AS t(oid, number),
           LATERAL (SELECT xmin, * FROM pg_attribute WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) AS a
     GROUP BY atttypid, atttypmod, attcollation
), database AS MATERIALIZED (
    -- The locale columns differ between versions; as JSON, one that is missing reads as NULL.
    SELECT coalesce(to_jsonb(d)->>'datlocprovider', 'c') AS provider, datcollate::text AS locale
      FROM pg_database d WHERE datname = current_database()
)
SELECT a.relation, a.name, a.attnum, atttypid, atttypmod, b.spelling, b.type,
       CASE WHEN c.collname = 'default' AND c.provider = 'c' THEN c.locale ELSE c.collname END,
       c.collisdeterministic,
       c.provider = 'b' OR c.provider = 'c' AND c.locale IN ('C', 'POSIX'),
       a.generation, convert_to(a.name, getdatabaseencoding()), b.typtype = 'e',
       a.version, b.base_spelling, b.typmod, a.not_null
  FROM attribute
 CROSS JOIN LATERAL (
        WITH RECURSIVE base(type, typmod) AS (
            SELECT atttypid, atttypmod
             UNION ALL
            SELECT t.typbasetype, t.typtypmod
              FROM base, LATERAL (SELECT * FROM pg_type WHERE oid = base.type AND typtype = 'd' OFFSET 0) AS t)
        SELECT base.*, t.typtype, format_type(atttypid, atttypmod) AS spelling, format_type(type, typmod) AS base_spelling
          FROM base, LATERAL (SELECT typtype FROM pg_type WHERE oid = base.type AND typtype <> 'd' OFFSET 0) AS t OFFSET 0) AS b
  LEFT JOIN LATERAL (
        SELECT collname, collisdeterministic,
               CASE WHEN collprovider = 'd' THEN d.provider ELSE collprovider::text END AS provider,
               CASE WHEN collprovider = 'd' THEN d.locale ELSE collcollate::text END AS locale
          FROM pg_collation, database d WHERE oid = attcollation OFFSET 0) AS c ON true
 CROSS JOIN LATERAL unnest(numbers, relations, names, attnums, generations, versions, not_nulls)
       AS a(number, relation, name, attnum, generation, version, not_null)
 ORDER BY a.number, a.attnum
