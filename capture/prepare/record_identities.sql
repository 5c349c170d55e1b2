-- Puts the relations' records into the setting trailhub.identities. A replica identity that is not the one that trailhub
-- has set is the owner's choice, and so the one to restore.
, stored AS MATERIALIZED (
    SELECT * FROM trailhub.prepared_tables WHERE relation = ANY ((SELECT relations FROM given)::oid[])
), record(relation, earlier_identity, earlier_index, own_identity, own_index) AS (
    SELECT p.relation, coalesce(t.earlier_identity, identity), CASE WHEN t.source IS NULL THEN index ELSE earlier_index END,
           own_identity, own_index
      FROM present p LEFT JOIN stored t
        ON t.relation = p.relation AND own_identity = identity AND own_index IS NOT DISTINCT FROM index
     WHERE p.relation = ANY ((SELECT relations FROM given)::oid[]))
SELECT set_config('trailhub.identities', json_agg(shared)::text, true) IS NOT NULL FROM (
    SELECT DISTINCT source, record.* FROM record, LATERAL (
        SELECT source FROM given UNION SELECT source FROM stored WHERE relation = record.relation) sharers) AS shared;
