-- Whether synchronous_standby_names may match a connection with this one's name. A false match only costs time.
SELECT names <> '' AND (strpos(names, '*') > 0 OR strpos(names, own_name) > 0)
  FROM lower(replace(current_setting('synchronous_standby_names'), '"', '') COLLATE "C") AS names,
       lower(replace(current_setting('application_name'), '"', '') COLLATE "C") AS own_name
