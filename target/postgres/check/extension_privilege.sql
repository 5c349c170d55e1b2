-- Whether this user may create the extension $1. No row if the server does not have it.
SELECT current_setting('is_superuser')::bool
           OR (v.trusted OR NOT v.superuser) AND has_database_privilege(current_database(), 'CREATE')
  FROM pg_available_extensions e JOIN pg_available_extension_versions v ON (v.name, v.version) = (e.name, e.default_version)
 WHERE e.name = $1
