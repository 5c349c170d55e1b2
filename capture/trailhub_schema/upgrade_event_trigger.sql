-- Moves the entries of version 1 of the event trigger, for every source on this database, and drops its log table.
DO $$ BEGIN
    IF to_regclass('trailhub.watched') IS NOT NULL THEN
        PERFORM trailhub.ddl_watch(publication, jsonb_build_object('source', source, 'schemas', jsonb_object_agg(schema, entries)))
           FROM (SELECT publication, source, schema,
                        jsonb_object_agg(name, jsonb_build_object('skip', skip, 'whole', whole, 'guards', guards)) AS entries
                   FROM trailhub.watched GROUP BY publication, source, schema) AS schemas
          GROUP BY publication, source;
        DROP TABLE trailhub.watched, trailhub.schema_changes;
    END IF;
END $$;
