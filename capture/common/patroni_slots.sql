-- Whether Patroni's configuration has a slot among its permanent or its ignored slots. No row without Patroni.
-- An entry of ignore_slots matches if each property that it gives is the slot's.
SELECT coalesce(config -> 'slots' ? (slot ->> 'name'), false)
       OR EXISTS (SELECT FROM jsonb_path_query(config, '$.ignore_slots[*] ? (@.type() == "object")', silent => true) AS e
                   WHERE NOT EXISTS (SELECT FROM jsonb_each_text(slot) WHERE nullif(e ->> key, '') <> value))
  FROM CAST(pg_read_file('patroni.dynamic.json', 0, 16777216, true) AS jsonb) AS config,
       jsonb_build_object('name', '%s', 'type', 'logical', 'plugin', 'pgoutput', 'database', current_database()) AS slot
 WHERE config IS NOT NULL
