-- Whether Patroni has a session on this server, and whether we may read the copy of its configuration.
SELECT EXISTS (SELECT FROM pg_stat_activity WHERE application_name ~ '^Patroni( heartbeat| restapi)?$'),
       has_function_privilege('pg_read_file(text, int8, int8, bool)', 'EXECUTE'),
       current_setting('server_version_num')::int >= 170000
