DO $$ DECLARE routine regprocedure; BEGIN
    IF NOT EXISTS (TABLE trailhub.prepared_slots) AND NOT EXISTS (TABLE trailhub.prepared_tables) THEN
        -- A spoke may have things of its own in this schema.
        FOR routine IN SELECT oid FROM pg_proc
                        WHERE pronamespace = 'trailhub'::regnamespace AND proname ~ '^(ddl|records|trailhub)_|_(records|segments?)$' LOOP
            EXECUTE format('DROP ROUTINE %s CASCADE', routine);
        END LOOP;
        DROP DOMAIN trailhub.writable_view;
        DROP MATERIALIZED VIEW IF EXISTS trailhub.ddl_key;
        DROP VIEW trailhub.prepared_slots, trailhub.prepared_tables, trailhub.claims, trailhub.records, trailhub.writes,
            trailhub.segments;
        BEGIN
            DROP SCHEMA trailhub;
        EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN NULL;
        END;
    END IF;
END $$;
