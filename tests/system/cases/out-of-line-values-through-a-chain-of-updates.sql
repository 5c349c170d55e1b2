-- Out-of-line values survive a chain of updates and key changes in one batch.
--- tables
public.t: {}
--- source
create table t(id int primary key, a text, b text, n int); alter table t alter a set storage external, alter b set storage external; insert into t select g,repeat('a',9000),repeat('b',9000),0 from generate_series(1,4) g;
--- changes
update t set a=null where id=1; update t set id=9 where id=1; update t set b='' where id=2; update t set id=1 where id=2; insert into t values(2,repeat('c',9000),null,1); update t set id=7 where id=2; update t set n=n+1; delete from t where id=3; update t set id=3 where id=4;
