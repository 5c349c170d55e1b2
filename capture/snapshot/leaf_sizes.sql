-- For each relation in $1, in that order: its pages, its bytes with toasted values, and its rows per page if it has
-- been analysed. The true sizes need a lock for a moment. So with $2 false, or for a relation that someone has locked,
-- the sizes are those that were last recorded.
SELECT pages, pages * block + coalesce(CASE WHEN is_free THEN pg_relation_size(nullif(c.reltoastrelid, 0)) END, 0),
       CASE WHEN c.reltuples > 0 AND c.relpages > 0 THEN c.reltuples / c.relpages END
  FROM unnest($1::oid[]) WITH ORDINALITY AS listed(oid, place) LEFT JOIN pg_class c USING (oid),
       CAST(current_setting('block_size') AS int8) AS block,
       LATERAL (SELECT $2::bool AND c.oid <> ALL (ARRAY(SELECT relation FROM pg_locks
                                                        WHERE mode = 'AccessExclusiveLock' AND relation <> 0)))
           AS lock(is_free),
       LATERAL (SELECT coalesce(CASE WHEN is_free THEN pg_relation_size(c.oid) / block END, c.relpages, 0) OFFSET 0)
           AS size(pages)
 ORDER BY place
