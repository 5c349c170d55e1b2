-- The schemas that may hold an application's tables. Takes no locks.
SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_' AND nspname NOT IN ('information_schema', 'trailhub')
