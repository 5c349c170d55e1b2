-- Rows are found by keys of any type that an index can order.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t(a numeric, b int[], c char(3), d bytea, e interval, f float8, g bit(2), h inet, zone text, primary key(a,b,c,d,e,f,g,h)); insert into t values(1.0,'{1,null}','a','\x00','1 day',0,'10','1.2.3.4/8','n'),('NaN','[2:3]={1,2}','','','-1 mon','NaN','00','::1','s');
--- changes
update t set a=a+0.00; update t set e='24 hours', f='-0' where zone='n'; update t set zone=case zone when 'n' then 's' else 'n' end; update t set c='b'; delete from t where a='NaN';
--- refused on sqlite, mariadb
because: NaN has no form there.
message: cannot hold .*'NaN'
modes: [live, backlog] # the changes delete that row
tables:
  public.t: {where: zone = spoke.zone and a <> 'NaN'}
