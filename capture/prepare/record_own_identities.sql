SELECT trailhub.write_records('prepared_tables', 'set', json_agg(record || coalesce((
           SELECT jsonb_build_object('own_identity', identity, 'own_index', index) FROM present, given
            WHERE relation = (record->>'relation')::oid AND relation = ANY (altered)), '{}')))
  FROM jsonb_array_elements(current_setting('trailhub.identities')::jsonb) AS record;
