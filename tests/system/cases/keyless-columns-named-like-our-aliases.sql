-- A keyless table's columns may have the names that our own statements use.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t(zone text, image text, n int, leaf json, place point, c1 numeric, t bit(3), u char(4), wanted "char"); insert into t select 'n',null,g%2,'{ }','(1,2)',1.0,'101','a','\' from generate_series(1,9) g;
--- changes
update t set c1=1.00 where ctid in (select ctid from t limit 2); update t set zone='s' where ctid in (select ctid from t limit 3); update t set n=1-n; delete from t where ctid in (select ctid from t limit 2); update t set image='' where n=1; update t set n=n;
