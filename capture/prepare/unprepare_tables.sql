-- The relations that the source $1 has prepared, or that its publication $2 has. Unless $5 is true, only those that
-- hold rows of the tables with the schemas $3 and the names $4, where '' is a wildcard. A child that has its own entry
-- in $6 and $7 is not part of its parent. Takes no locks. The order: a partitioned table comes before its partitions,
-- which stay published as long as it is. Chunks come before their hypertable, with which they lose their replica
-- identity.
WITH RECURSIVE tree AS (
    SELECT c.oid FROM ROWS FROM (unnest($3::name[]), unnest($4::name[])) AS e(schema, name)
      JOIN pg_namespace n ON n.nspname = e.schema
      JOIN pg_class c ON c.relnamespace = n.oid AND (c.relname = e.name OR e.name = '' AND NOT c.relispartition)
     UNION
    SELECT i.inhrelid FROM tree JOIN pg_inherits i ON i.inhparent = tree.oid
      JOIN pg_class c ON c.oid = i.inhrelid JOIN pg_namespace n ON n.oid = c.relnamespace
     WHERE c.relispartition OR NOT EXISTS (SELECT FROM ROWS FROM (unnest($6::name[]), unnest($7::name[])) AS e(schema, name)
                                            WHERE e.schema = n.nspname AND e.name IN ('', c.relname))
)
SELECT c.oid, format('%s.%I', c.relnamespace::regnamespace, c.relname)
  FROM pg_class c
 WHERE c.oid IN (SELECT relation FROM trailhub.prepared_tables WHERE source = $1
                  UNION SELECT prrelid FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
                         WHERE pubname = $2)
   AND ($5 OR c.oid IN (TABLE tree)) AND c.relnamespace <> 'trailhub'::regnamespace
 ORDER BY c.relkind <> 'p', c.relhassubclass, 2
