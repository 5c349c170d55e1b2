-- The constraints that can refuse a row, in each table named by the schemas $1 and the names $2. A unique index is
-- plain if it has no expression and no predicate. Takes no locks.
SELECT format('%I.%I', w.schema, w.name) AS label, w.place::text, c.oid, a.columns, a.not_null,
       (SELECT jsonb_agg(jsonb_build_object(
                   'index', i.indexrelid, 'is_plain', i.indexprs IS NULL AND i.indpred IS NULL,
                   'columns', ARRAY(SELECT attname FROM pg_attribute
                                     WHERE attrelid = c.oid AND attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
                                     ORDER BY attname)))
          FROM pg_index i WHERE i.indrelid = c.oid AND i.indisunique AND i.indisready) AS uniques
  FROM ROWS FROM (unnest($1::name[]), unnest($2::name[])) WITH ORDINALITY AS w(schema, name, place)
  JOIN pg_namespace n ON n.nspname = w.schema
  JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name
 CROSS JOIN LATERAL (
        SELECT array_agg(attname) AS columns,
               array_agg(attname) FILTER (WHERE attnotnull OR (SELECT typnotnull FROM pg_type WHERE oid = atttypid))
                   AS not_null
          FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped) AS a
