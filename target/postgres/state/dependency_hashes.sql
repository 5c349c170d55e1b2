-- Records for the live tables of the source $1 the hashes $5 of their columns $4. $2 is the end that those are from, and
-- $3 has the tables' OIDs there. A table with a hash that has changed awaits a load, and is returned. A change on the
-- source matters only to a table that has dependencies on the target too.
WITH found AS (
    SELECT oid, jsonb_object_agg($2 || ' ' || attnum, hash) AS hashes
      FROM ROWS FROM (unnest($3::oid[]), unnest($4::int[]), unnest($5::text[])) AS d(oid, attnum, hash) GROUP BY oid
), news AS (
    SELECT label, hashes,
           NOT (hashes || layouts) @> hashes
               AND EXISTS (SELECT FROM jsonb_object_keys(layouts) AS key WHERE key ~ '^target \d+$') AS has_changed
      FROM trailhub.tables JOIN found ON oid = CASE $2 WHEN 'source' THEN source_oid ELSE relation::oid END
     WHERE source = $1 AND state = 'live' AND NOT layouts @> hashes
), recorded AS (
    -- Without its shape, a repair cannot stand in for the load.
    UPDATE trailhub.tables t
       SET layouts = layouts || hashes, state = CASE WHEN has_changed THEN 'awaiting' ELSE state END,
           shape = CASE WHEN has_changed THEN 0 ELSE shape END
      FROM news WHERE t.label = news.label
)
SELECT label FROM news WHERE has_changed
