-- Such keys and indexes reach a target of any version, if need be without their uniqueness.
--- options
since: 15
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t (a int, b int, zone text, unique nulls not distinct (a));
create unique index on t (b) include (a) nulls not distinct where b > 0;
insert into t values (null, 1, 'n'), (1, null, 'n'), (2, null, 's');
--- changes
update t set zone = 's', b = 2 where a is null;
delete from t where a = 1;
--- check on postgres
select count(*) = 2 and bool_and(indisunique = (current_setting('server_version_num')::int >= 150000))
  from pg_index where indrelid = 't'::regclass
