-- Whether this user may create event triggers. A managed service allows that in a way that no catalog shows, so the only test is to
-- try. PostgreSQL checks the right before it looks for the function, so this writes nothing, and logs no error.
BEGIN READ WRITE;
DO $$ BEGIN
    CREATE EVENT TRIGGER trailhub_trial ON sql_drop EXECUTE FUNCTION pg_catalog.trailhub_no_such_function();
EXCEPTION WHEN OTHERS THEN
    PERFORM set_config('trailhub.trial', SQLSTATE, true);
END $$;
SELECT current_setting('trailhub.trial') = '42883' -- undefined_function
