-- What orafce lacks of Oracle 19c: types, functions, limits on indexes, and the parts of the catalog that trailhub reads.
-- The schema `public` is the user's, which is called TRAILHUB.
create extension orafce;
set search_path = oracle, pg_catalog;

create domain binary_double as float8;
create domain binary_float as float4;
create domain clob as text;

create function sys_context(namespace text, parameter text) returns text stable
return case when parameter in ('CURRENT_SCHEMA', 'SESSION_USER') then 'TRAILHUB'
            when parameter = 'SERVER_HOST' then inet_server_port()::text
            when parameter in ('DB_UNIQUE_NAME', 'CON_NAME') then current_database() end;
create function sys_extract_utc(moment timestamptz) returns timestamp immutable return moment at time zone 'UTC';
create function from_tz(moment timestamp, zone text) returns timestamptz stable return (moment || zone)::timestamptz;
create function to_timestamp(moment text, mask text) returns timestamp stable
return pg_catalog.to_timestamp(moment, regexp_replace(mask, 'FF6?', 'US'))::timestamp;
create function to_char(moment timestamp, mask text) returns text stable
return pg_catalog.to_char(moment, regexp_replace(replace(mask, 'FF9', 'US"000"'), '^SYYYY', ' YYYY'));
-- TM9 prints no zero before the point, and uses an exponent if it would need more than 64 characters.
create function to_char(number numeric, mask text) returns text strict stable
return case when mask <> 'TM9' then pg_catalog.to_char(number, mask)
            when length(trim_scale(number)::text) <= 64 then regexp_replace(trim_scale(number)::text, '^(-?)0\.', '\1.')
            else regexp_replace(upper(ltrim(pg_catalog.to_char(number, '9.' || repeat('9', 39) || 'EEEE'))), '\.?0*E', 'E')
       end;
create function to_char(number bigint, mask text) returns text stable return to_char(number::numeric, mask);
create function to_binary_double(number float8) returns float8 immutable return number;
create function hextoraw(digits text) returns bytea immutable return decode(digits, 'hex');

-- The driver swaps the case of names. This swaps it back.
create function oracle_name(name name) returns text immutable
return translate(name, 'abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ',
                 'ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz');

create view relations as
select oid, relkind, text 'TRAILHUB' as owner, oracle_name(relname) as name
  from pg_class where relnamespace = 'public'::regnamespace;

create view all_objects as
select owner, name as object_name, case relkind when 'i' then 4 else 1 end as namespace, 'N' as temporary,
       case relkind when 'r' then 'TABLE' when 'v' then 'VIEW' when 'm' then 'MATERIALIZED VIEW' when 'i' then 'INDEX'
                    when 'S' then 'SEQUENCE' end as object_type
  from relations;

create view all_tab_cols as
select owner, name as table_name, oracle_name(attname) as column_name, attnum as column_id, attidentity,
       case typname when 'numeric' then 'NUMBER' when 'int8' then 'NUMBER' when 'varchar' then 'VARCHAR2'
                    when 'bpchar' then 'CHAR' when 'timestamp' then format('TIMESTAMP(%s)', fraction)
                    when 'timestamptz' then format('TIMESTAMP(%s) WITH TIME ZONE', fraction)
                    when 'bytea' then case when raw_bytes is null then 'BLOB' else 'RAW' end
                    else upper(typname) end as data_type,
       case typname when 'varchar' then least(4 * size, 4000) when 'nvarchar2' then 2 * size
                    when 'numeric' then 22 else coalesce(raw_bytes, size, 4000) end as data_length,
       case when char_used is not null then size else 0 end as char_length, char_used,
       case typname when 'numeric' then size >> 16 when 'int8' then 19 end as data_precision,
       case when typname = 'numeric' then ((size & 2047) # 1024) - 1024 when typname = 'int8' then 0
            when typname like 'timestamp%' then fraction end as data_scale,
       case when typname = 'nvarchar2' then 'NCHAR_CS' when char_used is not null or typname = 'clob' then 'CHAR_CS' end
           as character_set_name,
       case when char_used is not null then 'USING_NLS_COMP' end as "collation",
       case when attnotnull then 'N' else 'Y' end as nullable, case when atthasdef then 1 end as default_length,
       'NO' as default_on_null, case attgenerated when '' then 'NO' else 'YES' end as virtual_column,
       case attidentity when '' then 'NO' else 'YES' end as identity_column, 'YES' as user_generated
  from relations r join pg_attribute on attrelid = r.oid join pg_type t on t.oid = atttypid,
       lateral (select nullif(atttypmod, -1) - 4 as size, coalesce(nullif(atttypmod, -1), 6) as fraction,
                       case when typname in ('varchar', 'nvarchar2') then 'C'
                            when typname in ('varchar2', 'bpchar') then 'B' end as char_used,
                       (select substring(pg_get_constraintdef(oid) from '<= (\d+)')::int from pg_constraint
                         where typname = 'bytea' and (conrelid, conkey, contype) = (attrelid, array[attnum], 'c'))
                           as raw_bytes) modifiers
 where attnum > 0 and relkind in ('r', 'v', 'm');

create view all_tab_identity_cols as
select owner, table_name, column_name, case attidentity when 'a' then 'ALWAYS' else 'BY DEFAULT' end as generation_type
  from all_tab_cols where identity_column = 'YES';

create view all_indexes as
select i.owner, i.name as index_name, t.owner as table_owner, t.name as table_name, 'VALID' as status,
       case when indisunique then 'UNIQUE' else 'NONUNIQUE' end as uniqueness,
       case when indexprs is null then 'NORMAL' else 'FUNCTION-BASED NORMAL' end as index_type, indrelid, indkey
  from pg_index join relations i on i.oid = indexrelid join relations t on t.oid = indrelid;

create view all_ind_columns as
select owner as index_owner, index_name, table_name, column_position,
       coalesce(oracle_name(attname), 'SYS_NC00001$') as column_name
  from all_indexes cross join unnest(indkey) with ordinality k(number, column_position)
       left join pg_attribute on (attrelid, attnum) = (indrelid, number);

-- The check of a RAW's length is not the user's.
create view all_constraints as
select owner, oracle_name(conname) as constraint_name, name as table_name, 'ENABLED' as status,
       case contype when 'f' then 'R' else upper(contype) end as constraint_type,
       case when contype <> 'f' then oracle_name(conname) end as index_name, owner as r_owner,
       (select name from relations where oid = conindid and contype = 'f') as r_constraint_name
  from pg_constraint join relations r on r.oid = conrelid
 where pg_get_constraintdef(pg_constraint.oid) not like 'CHECK ((octet_length(%';

create view all_triggers as
select oracle_name(tgname) as trigger_name, owner as table_owner, name as table_name, 'ENABLED' as status
  from pg_trigger join relations r on r.oid = tgrelid where not tgisinternal;

-- Tables, so that a test can change them.
create table nls_database_parameters as select 'NLS_CHARACTERSET' as parameter, 'AL32UTF8' as value;
create table session_privs as select unnest('{CREATE TABLE, CREATE SEQUENCE, UNLIMITED TABLESPACE}'::text[]) as privilege;
create table user_tab_privs_made (table_name text);
create table user_ts_quotas (max_bytes numeric);

-- Only DDL has a limit on its wait for a lock, and by default it does not wait.
create function before_ddl() returns event_trigger language plpgsql as $$
begin
    perform set_config('lock_timeout', greatest(1, 1000 * current_setting('oracle.ddl_lock_timeout')::int)::text, true);
end $$;

-- The codes are the numbers of Oracle's errors. A key may have 6398 bytes with the usual block size of 8 kB.
create function after_ddl() returns event_trigger language plpgsql as $$
declare
    fault text;
begin
    select case when bool_or(data_type in ('CLOB', 'BLOB')) then 'U2327'
                when sum(case when char_used is not null or data_type = 'RAW' then data_length else 22 end + 1) > 6398
                then 'U1450' end
      into fault from all_ind_columns join all_tab_cols using (table_name, column_name) group by index_name order by 1;
    if exists (select from all_indexes where index_type = 'NORMAL' group by indrelid, indkey::text having count(*) > 1) then
        fault = 'U1408';
    end if;
    if fault is not null then
        raise 'Oracle refuses this index' using errcode = fault;
    end if;
end $$;

create event trigger before_ddl on ddl_command_start execute function before_ddl();
create event trigger after_ddl on ddl_command_end execute function after_ddl();
