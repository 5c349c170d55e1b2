-- How many digits money has after the point, for a new session of this user. An open session keeps the value that ALTER
-- DATABASE or ALTER ROLE had set when it began, so those values are read from the catalog. The second column is true if
-- such a value has been reset since, which makes the answer unknown. Restores the pinned setting afterwards.
SELECT digits, is_unknown, set_config('lc_monetary', 'C', true)
  FROM (SELECT scale(left('1' || set_config('lc_monetary', coalesce(stored.value, own.reset_val), true), 1)::money::numeric),
               stored.value IS NULL AND own.source IN ('global', 'database', 'user', 'database user')
          FROM set_config('lc_monetary', NULL, true) AS unpinned
         CROSS JOIN LATERAL (SELECT reset_val, source FROM pg_settings WHERE name = 'lc_monetary' AND setting = unpinned
                             OFFSET 0) AS own
          LEFT JOIN LATERAL (
                SELECT substring(item FROM '^lc_monetary=(.*)') FROM pg_db_role_setting, unnest(setconfig) AS item
                 WHERE setdatabase IN (0, (SELECT oid FROM pg_database WHERE datname = current_database()))
                   AND setrole IN (0, (SELECT oid FROM pg_roles WHERE rolname = session_user))
                   AND item LIKE 'lc\_monetary=%' AND own.source <> 'client'
                 ORDER BY setrole = 0, setdatabase = 0 LIMIT 1) AS stored(value) ON true
        OFFSET 0) AS found(digits, is_unknown)
