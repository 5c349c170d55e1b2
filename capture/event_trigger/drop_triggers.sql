-- Drops the event triggers with their functions, but neither their key nor the entries that they watch.
DO $$ DECLARE routine regprocedure; BEGIN
    FOR routine IN SELECT oid FROM pg_proc WHERE pronamespace = 'trailhub'::regnamespace AND starts_with(proname, 'ddl_') LOOP
        EXECUTE format('DROP FUNCTION %s CASCADE', routine);
    END LOOP;
END $$;
