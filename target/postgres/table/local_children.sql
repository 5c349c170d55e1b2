-- Finds the inheritance children of the target's table $1, at any depth, that no source feeds, each with its parent. A
-- SELECT of the table also returns their rows. A replicated child is checked separately.
WITH RECURSIVE tree(oid, parent) AS (
    SELECT $1::oid, NULL::oid
     UNION
    SELECT inhrelid, inhparent FROM tree JOIN pg_inherits ON inhparent = tree.oid
     WHERE inhrelid NOT IN (SELECT relation::oid FROM trailhub.tables WHERE state <> 'retired' AND relation IS NOT NULL)
)
SELECT oid::regclass, parent::regclass, (SELECT nspname FROM pg_namespace WHERE oid = relnamespace), relname
  FROM tree JOIN pg_class USING (oid) WHERE parent IS NOT NULL AND NOT relispartition
 ORDER BY oid
