-- Drops the event triggers and their functions. Their key and their entries stay.
DO $$ DECLARE routine regprocedure; BEGIN
    FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'trailhub'::regnamespace AND starts_with(proname, 'ddl_') LOOP
        EXECUTE format('DROP FUNCTION %s CASCADE', routine);
    END LOOP;
END $$;
