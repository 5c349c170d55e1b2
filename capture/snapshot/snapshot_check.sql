-- Run it with the relations $1 locked under the names $2. Gives whether the snapshot still sees their rows, and an
-- estimate of how many there are. A table that was rewritten or truncated since the snapshot would read as empty, and a
-- name may now belong to another table or column. The functions that it calls see the current catalog.
SELECT coalesce(bool_and(coalesce(c.relfilenode = pg_relation_filenode(c.oid) AND to_regclass(l.name) = c.oid, false)
                         AND NOT EXISTS (
           SELECT FROM pg_attribute
            WHERE attrelid = c.oid AND CASE WHEN attnum > 0 AND NOT xmax = '0' THEN attname IS DISTINCT FROM
                  (pg_identify_object_as_address('pg_class'::regclass, attrelid, attnum)).object_names[3] END)), true),
       coalesce(sum(pg_relation_size(c.oid) / current_setting('block_size')::float8 *
                    CASE WHEN c.reltuples > 0 AND c.relpages > 0 THEN c.reltuples / c.relpages
                         ELSE 8000 / (28 + 12 * c.relnatts) END), 0)::int8
  FROM ROWS FROM (unnest($1::oid[]), unnest($2::text[])) AS l(oid, name) LEFT JOIN pg_class c USING (oid)
