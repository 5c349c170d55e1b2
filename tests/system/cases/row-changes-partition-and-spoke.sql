-- A row may change its partition and its spoke at once.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t(id int, y int, zone text, primary key(id,y)) partition by list(y); create table t1 partition of t for values in (1); create table t2(zone text, y int not null, id int not null); alter table t attach partition t2 for values in (2); insert into t values(1,1,'n'),(2,2,'n'),(3,1,'s');
--- changes
update t set y=3-y; update t set y=3-y, zone='s' where id=1; truncate t1; insert into t values(4,1,'n');
--- options on sqlite, mariadb
# A partition's bounds are PostgreSQL's SQL, so they cannot select its rows there.
loads: [public.t]
