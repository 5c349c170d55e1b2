-- Stores the hashes $5 of the columns $4, for the live tables of the source $1. $2 is 'source' or 'target', and $3 has
-- the tables' OIDs in that database. Returns the tables whose hashes have changed, and marks them as needing a load. A
-- change on the source matters only if the table has dependencies on the target too.
WITH found AS (
    SELECT oid, jsonb_object_agg($2 || ' ' || attnum, hash) AS hashes
      FROM ROWS FROM (unnest($3::oid[]), unnest($4::int[]), unnest($5::text[])) AS d(oid, attnum, hash) GROUP BY oid
), changes AS (
    SELECT label, hashes,
           NOT (hashes || layouts) @> hashes
               AND EXISTS (SELECT FROM jsonb_object_keys(layouts) AS key WHERE key ~ '^target \d+$') AS has_changed
      FROM trailhub.tables JOIN found ON oid = CASE $2 WHEN 'source' THEN source_oid ELSE relation::oid END
     WHERE source = $1 AND state = 'live' AND NOT layouts @> hashes
), recorded AS (
    -- Both hashes are cleared, so that the load computes every row again, and a repair cannot replace it.
    UPDATE trailhub.tables t
       SET layouts = layouts || hashes, state = CASE WHEN has_changed THEN 'awaiting' ELSE state END,
           shape = CASE WHEN has_changed THEN 0 ELSE shape END, lineage = CASE WHEN has_changed THEN 0 ELSE lineage END
      FROM changes WHERE t.label = changes.label
)
SELECT label FROM changes WHERE has_changed
