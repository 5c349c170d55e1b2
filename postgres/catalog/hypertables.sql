-- For each table whose OID is in $1. If it is a hypertable: the version of its row in TimescaleDB's catalog, and
-- whether it may be compressed. Otherwise: whether it is empty and not in the publication $2. Locks only unpublished
-- tables.
SELECT c.oid, h.xmin, i.compression_enabled,
       CASE WHEN h.id IS NULL AND c.relkind = 'r' AND NOT c.relhassubclass
                 AND NOT EXISTS (SELECT FROM pg_publication_rel JOIN pg_publication p ON p.oid = prpubid
                                  WHERE prrelid = c.oid AND pubname = $2)
            THEN pg_relation_size(c.oid) = 0 END
  FROM unnest($1::oid[]) AS listed(oid) JOIN pg_class c USING (oid) JOIN pg_namespace n ON n.oid = c.relnamespace
  LEFT JOIN _timescaledb_catalog.hypertable h ON (h.schema_name, h.table_name) = (n.nspname, c.relname)
  LEFT JOIN timescaledb_information.hypertables i ON (i.hypertable_schema, i.hypertable_name) = (n.nspname, c.relname)
