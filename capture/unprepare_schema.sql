DO $$ BEGIN
    IF NOT EXISTS (TABLE trailhub.prepared_slots) AND NOT EXISTS (TABLE trailhub.prepared_tables) THEN
        DROP TABLE trailhub.prepared_slots, trailhub.prepared_tables;
        BEGIN
            DROP SCHEMA trailhub;
        EXCEPTION WHEN dependent_objects_still_exist OR insufficient_privilege THEN NULL;
        END;
    END IF;
END $$;
