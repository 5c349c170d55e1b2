DO $$ DECLARE routine regprocedure; BEGIN
    IF NOT EXISTS (TABLE trailhub.prepared_slots) AND NOT EXISTS (TABLE trailhub.prepared_tables) THEN
        FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'trailhub'::regnamespace AND starts_with(proname, 'ddl_') LOOP
            EXECUTE format('DROP FUNCTION %s CASCADE', routine);
        END LOOP;
        DROP TABLE IF EXISTS trailhub.watched, trailhub.schema_changes, trailhub.claims;
        DROP TABLE trailhub.prepared_slots, trailhub.prepared_tables;
        BEGIN
            DROP SCHEMA trailhub;
        EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN NULL;
        END;
    END IF;
END $$;
