-- Where the source sends its values, a column whose function the target lacks is a plain one.
--- options
since: 18
--- tables
public.t: {where: zone = spoke.zone}
--- source
create function private(int) returns int immutable language sql as 'select $1 + 1';
create table t (id int primary key, zone text, next int generated always as (private(id)) stored,
                twice int generated always as (id * 2) stored);
insert into t values (1, 'n'), (2, 's');
--- changes
update t set id = id + 10, zone = 'n';
--- check on postgres
select array_agg(attname::text) = '{twice}' and to_regproc('private') is null
  from pg_attribute where attrelid = 't'::regclass and attgenerated <> ''
