-- For each table whose OID is in $1: its indexes; a text that changes with its indexes, defaults and row security; the
-- number of indexes that can refuse a row; the columns that those read; and its highest attnum, dropped or not. An index
-- that only a partition has counts as reading all columns. Takes no locks.
SELECT t.oid, i.oids,
       concat(i.versions, nullif(below.strict_count, 0), (SELECT string_agg(oid::text, ' ' ORDER BY oid) FROM pg_attrdef WHERE adrelid = t.oid),
              (SELECT concat(' secured ', relrowsecurity, relforcerowsecurity) FROM pg_class
                WHERE oid = t.oid AND (relrowsecurity OR relforcerowsecurity)),
              (SELECT string_agg(concat(' policy ', oid, ' ', xmin, ' ', cmin), '' ORDER BY oid) FROM pg_policy WHERE polrelid = t.oid)),
       i.strict_count + below.strict_count,
       CASE WHEN i.strict_count + below.strict_count > 0 THEN (
            SELECT string_agg(attnum::text, ' ' ORDER BY attnum) FROM pg_attribute
             WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped
               AND (below.strict_count > 0 OR strpos(i.reads, format(' %s ', attnum)) > 0)) END,
       (SELECT relnatts FROM pg_class WHERE oid = t.oid)
  FROM unnest($1::oid[]) AS t(oid),
       LATERAL (SELECT string_agg(indexrelid::text, ' ' ORDER BY indexrelid),
                       string_agg(concat(indexrelid, indisprimary, (SELECT relname FROM pg_class WHERE oid = indexrelid)), ' '
                                  ORDER BY indexrelid),
                       count(*) FILTER (WHERE indisunique OR indisexclusion),
                       string_agg(concat(' ', indkey, ' ', CASE WHEN indexprs IS NOT NULL OR indpred IS NOT NULL THEN (
                           SELECT string_agg(hit[1], '')
                             FROM regexp_matches(concat(indexprs, indpred), ':varattno( \d+ )', 'g') AS hit) END), '')
                           FILTER (WHERE indisunique OR indisexclusion)
                  FROM pg_index WHERE indrelid = t.oid AND indisvalid) AS i(oids, versions, strict_count, reads),
       LATERAL (WITH RECURSIVE part(oid) AS (
                    SELECT inhrelid FROM pg_inherits WHERE inhparent = t.oid
                       AND (SELECT relkind = 'p' FROM pg_class WHERE oid = t.oid)
                     UNION ALL SELECT inhrelid FROM part JOIN pg_inherits ON inhparent = part.oid)
                SELECT count(*) FROM pg_index
                 WHERE indrelid = ANY (ARRAY(TABLE part)) AND (indisunique OR indisexclusion)
                   AND NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = indexrelid)) AS below(strict_count)
