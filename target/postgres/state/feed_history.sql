-- Adds the history $2, which has $3 entries, and deletes the rows that lie before the last $4 entries. The lower bound
-- keeps the DELETE from reading the index entries of rows that it has deleted before.
WITH earlier AS (
    SELECT coalesce(max(total), 0) AS total FROM trailhub.feed_history WHERE source = $1
), forgotten AS (
    DELETE FROM trailhub.feed_history
     WHERE source = $1 AND total > (SELECT total FROM earlier) - $4::int8
       AND total <= (SELECT total FROM earlier) + $3::int8 - $4::int8
)
-- A row can be in the way only if another writer is ahead, and then the commit fails.
INSERT INTO trailhub.feed_history SELECT $1, total + $3::int8, decode($2, 'base64') FROM earlier ON CONFLICT DO NOTHING
