-- The slots in synchronized_standby_slots that no standby is reading. While there is one, the slot $1 sends nothing.
SELECT name
  FROM unnest(string_to_array(current_setting('synchronized_standby_slots', true), ',')) AS listed,
       lower(btrim(listed, ' "')) AS name
 WHERE NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = name AND active)
   AND EXISTS (SELECT FROM pg_replication_slots s WHERE slot_name = $1 AND to_jsonb(s) -> 'failover' = 'true')
