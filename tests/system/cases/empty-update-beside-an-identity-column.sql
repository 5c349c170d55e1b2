-- An update that changes nothing does not try to set a GENERATED ALWAYS column.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t(zone text, id int generated always as identity primary key); insert into t(zone) values('n');
--- target on postgres
create table t(zone text, id int generated always as identity primary key);
--- target on sqlite
create table t(zone text, id integer primary key autoincrement);
--- target on mariadb
create table t(zone text, id int auto_increment primary key) charset utf8mb4;
--- changes
update t set zone=zone;
