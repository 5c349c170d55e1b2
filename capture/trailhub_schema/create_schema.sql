-- The records that `prepare` and capture keep on a source. They are not in a table: a publication FOR ALL TABLES would
-- send it to subscribers that lack it, and the database owner's pg_dump could not read it.
--
-- Instead, each write creates a *segment*: an empty procedure whose text is a comment with the records as JSON.
-- Segments commit, roll back, fail over and are dumped as rows are, and no writer waits for another. They are not
-- functions, because a function that is dropped while pg_dump runs is dumped without its result type, and cannot be
-- restored.
CREATE SCHEMA IF NOT EXISTS trailhub;

-- A segment is named records_STAMP_PID_KIND, with 16 and 10 digits. A later write has a higher stamp.
CREATE VIEW trailhub.segments AS
SELECT proname AS name, substr(proname, 37) AS kind, substr(proname, 9, 16) AS stamp, substr(prosrc, 4) AS records
  FROM pg_proc
 WHERE proname > 'records_0' AND proname < 'records_:' AND pronamespace = 'trailhub'::regnamespace;

-- A record's `home` is the OID that the view above had at the write. If it differs now, a dump was restored, and the
-- relation is found by its name.
CREATE VIEW trailhub.writes AS
SELECT s.kind, s.name AS segment, r.stamp, r.verb, r.key, r.schema, r.name, r.fields,
       CASE WHEN r.relation IS NULL OR r.home = 'trailhub.segments'::regclass THEN r.relation
            ELSE (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace
                   WHERE nspname = r.schema AND relname = r.name) END AS relation
  FROM trailhub.segments s, json_to_recordset(s.records::json)
       AS r(stamp int8, verb text, key text, home oid, relation oid, schema name, name name, fields json);

-- For each key and relation: what the last `set` wrote, or else the first `add` since the last `remove`.
CREATE VIEW trailhub.records AS
SELECT DISTINCT ON (kind, key, relation) *
  FROM (SELECT *, max(stamp) FILTER (WHERE verb <> 'add') OVER (PARTITION BY kind, key, relation) AS since
          FROM trailhub.writes) AS w
 WHERE stamp >= coalesce(since, 0) AND verb <> 'remove'
 ORDER BY kind, key, relation, stamp;

-- `lsn` is where the slot was made. A capture whose trail is older than `reset_at` begins a new epoch.
CREATE VIEW trailhub.prepared_slots AS
SELECT f.* FROM trailhub.records, json_to_record(fields) AS f(slot name, source text, lsn pg_lsn, reset_at timestamptz)
 WHERE kind = 'prepared_slots';

-- The replica identity that the owner last chose, and the one that trailhub put in its place, if any. Index names are
-- quoted as in SQL. Sources that share a relation have equal records of it, so that the last to leave can restore it.
CREATE VIEW trailhub.prepared_tables AS
SELECT key AS source, relation::regclass, f.*
  FROM trailhub.records,
       json_to_record(fields) AS f(earlier_identity "char", earlier_index text, own_identity "char", own_index text)
 WHERE kind = 'prepared_tables' AND relation IS NOT NULL;

-- The filter guards: for each relation, the configuration's entry that has filtered it. They must last longer than any
-- trail. `withheld` is the guard as a protobuf message, if it has excluded columns.
CREATE VIEW trailhub.claims AS
SELECT key AS source, relation::regclass, f.schema, f.name, coalesce(f.withheld, '') AS withheld
  FROM trailhub.records, json_to_record(fields) AS f(schema name, name name, withheld bytea)
 WHERE kind = 'claims' AND relation IS NOT NULL;

-- Stores an array of records of the kind $1. Those without a stamp get a new one. Each gets its relation's current
-- name.
CREATE FUNCTION trailhub.write_segment(text, json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    next int8 := greatest(extract(epoch FROM clock_timestamp()) * 1000000, (SELECT max(stamp)::int8 + 1 FROM trailhub.segments));
    body text := (
        SELECT jsonb_strip_nulls(jsonb_agg(r || jsonb_build_object(
                   'stamp', coalesce(r->'stamp', to_jsonb(next)), 'home', 'trailhub.segments'::regclass::oid,
                   'schema', (SELECT nspname FROM pg_namespace WHERE oid = c.relnamespace), 'name', c.relname)))
          FROM jsonb_array_elements($2::jsonb) AS r
          LEFT JOIN LATERAL (SELECT relname, relnamespace FROM pg_class WHERE oid = (r->>'relation')::oid OFFSET 0) AS c ON true
         WHERE c.relname IS NOT NULL OR $1 <> 'prepared_tables' OR r->>'verb' = 'remove');
BEGIN
    IF body IS NOT NULL THEN
        EXECUTE format('CREATE PROCEDURE trailhub.%I() LANGUAGE sql AS %L',
                       format('records_%s_%s_%s', next, lpad(pg_backend_pid()::text, 10, '0'), $1), '-- ' || body);
    END IF;
END $$;

-- Replaces the segments $2, of the kind $1, by one with the records $3, unless another transaction is doing so.
CREATE FUNCTION trailhub.replace_segments(text, name[], json) RETURNS void LANGUAGE plpgsql SET lock_timeout = 1 AS $$
BEGIN
    PERFORM trailhub.write_segment($1, $3);
    EXECUTE (SELECT 'DROP PROCEDURE ' || string_agg(format('trailhub.%I()', name), ', ') FROM unnest($2) AS name);
EXCEPTION WHEN lock_not_available OR undefined_function THEN
    NULL;
END $$;

-- $1 names one of the three views above. $2 is `set`, `add` or `remove`. $3 is NULL or an array of that view's rows,
-- with each relation as its OID. The cost does not grow with what is stored, so the event trigger can use this.
CREATE FUNCTION trailhub.append_records(text, text, json) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    small name[];
BEGIN
    PERFORM trailhub.write_segment($1, json_agg(json_build_object(
                'verb', $2, 'key', coalesce(r->'slot', r->'source'), 'relation', r->'relation',
                'fields', CASE WHEN r ? 'slot' THEN r ELSE r - 'source' - 'relation' END)))
       FROM jsonb_array_elements($3::jsonb) AS r;
    small := ARRAY(SELECT proname FROM pg_proc
                    WHERE proname > 'records_0' AND proname < 'records_:' AND pronamespace = 'trailhub'::regnamespace
                      AND substr(proname, 37) = $1 AND octet_length(prosrc) < 40000);
    IF cardinality(small) > 16 THEN
        PERFORM trailhub.replace_segments($1, small, json_agg(json_build_object(
                    'stamp', stamp, 'verb', verb, 'key', key, 'relation', relation, 'fields', fields)))
           FROM trailhub.writes WHERE segment = ANY (small) HAVING count(DISTINCT segment) = cardinality(small);
    END IF;
END $$;

-- The domain accepts the name of one of those views, if the user may INSERT into it and UPDATE it. A domain is checked
-- with the caller's privileges, which a SECURITY DEFINER function cannot see.
CREATE FUNCTION trailhub.may_write_records(text) RETURNS boolean LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
BEGIN
    IF $1 NOT IN ('prepared_slots', 'prepared_tables', 'claims')
       OR NOT (has_table_privilege('trailhub.' || $1, 'INSERT') AND has_table_privilege('trailhub.' || $1, 'UPDATE')) THEN
        RAISE insufficient_privilege USING MESSAGE = format('permission denied for view %s', $1);
    END IF;
    RETURN true;
END $$;
CREATE DOMAIN trailhub.writable_view AS text CHECK (trailhub.may_write_records(VALUE));

-- append_records() for any user who may write to that view. A `remove`, even of nothing, also deletes obsolete records
-- and updates the stored names.
CREATE FUNCTION trailhub.write_records(trailhub.writable_view, text, json) RETURNS void LANGUAGE plpgsql
    SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET jit = off
AS $$
BEGIN
    IF $1 IS NULL THEN
        RAISE insufficient_privilege;
    END IF;
    -- upgrade.c fills in the key. An upgrade and `unprepare` take this lock alone.
    PERFORM pg_advisory_xact_lock_shared(SCHEMA_LOCK_KEY);
    PERFORM trailhub.append_records($1, $2, $3);
    IF $2 = 'remove' AND (SELECT count(*) > 100 + 2 * (SELECT count(*) FROM trailhub.records WHERE kind = $1)
                                 OR bool_or((schema, name) <> (SELECT nspname, relname FROM pg_class c, pg_namespace n
                                                                WHERE c.oid = relation AND n.oid = relnamespace))
                            FROM trailhub.writes WHERE kind = $1) THEN
        PERFORM trailhub.replace_segments($1, ARRAY(SELECT name FROM trailhub.segments WHERE kind = $1), json_agg(
                    json_build_object('stamp', stamp, 'verb', verb, 'key', key, 'relation', relation, 'fields', fields)))
           FROM trailhub.records WHERE kind = $1;
    END IF;
END $$;
GRANT EXECUTE ON FUNCTION trailhub.may_write_records, trailhub.write_records TO PUBLIC;
