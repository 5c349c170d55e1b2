-- Moves the records of version 1, and the privileges on them, to the views.
DO $$ DECLARE kind text; BEGIN
    FOREACH kind IN ARRAY '{prepared_slots, prepared_tables, claims}'::text[] LOOP
        EXECUTE format('SELECT trailhub.append_records(%L, ''set'', json_agg(%s)) FROM trailhub.%I AS r', kind,
                       CASE kind WHEN 'prepared_slots' THEN 'r'
                            ELSE 'to_jsonb(r) || jsonb_build_object(''relation'', relation::oid)' END, kind || '_1');
        EXECUTE format('DROP TABLE trailhub.%I', kind || '_1');
    END LOOP;
    EXECUTE current_setting('trailhub.grants');
END $$;
