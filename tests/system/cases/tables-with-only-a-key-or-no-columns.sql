-- A table may consist of its key, or of no columns at all.
--- tables
public.*: {}
--- source
create table t(id int primary key); create table e(); insert into e default values; insert into t values(1),(2);
--- changes
update t set id=id; insert into e select from generate_series(1,100); delete from e where ctid in (select ctid from e limit 3); update t set id=id+10;
--- refused on sqlite, mariadb
because: A table needs a column there.
message: public.e has no columns
tables:
  public.t: {}
