-- An update that changes nothing does not try to set a GENERATED ALWAYS column.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t(zone text, id int generated always as identity primary key); insert into t(zone) values('n');
--- target
create table t(zone text, id int generated always as identity primary key);
--- changes
update t set zone=zone;
