-- Rows that trade their keys end in their places.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t(id int primary key, zone text, u text unique); insert into t select g,'n',g from generate_series(1,6) g;
--- changes
begin; update t set id=0 where id=1; update t set id=1 where id=2; update t set id=2 where id=0; update t set u='x' where id=3; update t set u='3' where id=4; update t set u='4', zone='s' where id=3; commit; update t set id=-id; update t set id=-id, zone='n';
