, record AS (
    SELECT p.relation, coalesce(t.earlier_identity, identity), CASE WHEN t.source IS NULL THEN index ELSE earlier_index END,
           own_identity, own_index
      FROM present p LEFT JOIN trailhub.prepared_tables t
        ON t.relation = p.relation AND own_identity = identity AND own_index IS NOT DISTINCT FROM index
     WHERE p.relation = ANY ((SELECT relations FROM given)::oid[]))
INSERT INTO trailhub.prepared_tables
SELECT DISTINCT source, record.* FROM record, LATERAL (
    SELECT source FROM given UNION SELECT source FROM trailhub.prepared_tables WHERE relation = record.relation) sharers
    ON CONFLICT (relation, source) DO UPDATE SET earlier_identity = excluded.earlier_identity,
       earlier_index = excluded.earlier_index, own_identity = excluded.own_identity, own_index = excluded.own_index;
