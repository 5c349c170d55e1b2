-- An index that needs a function which the target lacks does not block the load.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create function norm(text) returns text immutable language sql as 'select lower($1)'; create table t(id int primary key, zone text); create index on t(norm(zone)); insert into t values(1,'n');
--- changes
update t set zone='s';
