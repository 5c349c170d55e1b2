-- TRUNCATE keeps its place among moves and key changes.
--- tables
public.t: {where: zone = spoke.zone}
public.k: {}
--- source
create table t(id int primary key, zone text); create table k(a int); insert into t values(1,'n'),(2,'s'); insert into k values(1),(1);
--- changes
begin; update t set zone='s'; insert into k values(1); truncate t,k; insert into t values(1,'n'),(2,'n'); insert into k values(1); savepoint a; truncate t; rollback to a; update t set zone='s' where id=2; delete from k; insert into k values(null); commit;
