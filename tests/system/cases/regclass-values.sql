-- A regclass value is read by its input function, not by the cast from text.
--- tables
public.t: {}
--- source
create table t(id int primary key, r regclass);
--- changes
insert into t values(1,0::oid::regclass);
