-- A target's column may be wider in any way that a composite's attribute may.
--- tables
public.t: {}
--- source
create table t (id int primary key, a int[], b varchar(5)[], c numeric(5, 2)[], d time(0), e varbit(3), f interval(0));
insert into t values (1, '{1}', '{a}', '{1}', '1:00', '1', '1 day');
--- target on postgres
create table t (id int primary key, a bigint[], b text[], c numeric(9, 2)[], d time(3), e varbit(8), f interval(3));
--- changes
insert into t values (2, '{{2}}', '{"b "}', '{2.25}', '2:00:01', '101', '1 second');
update t set a = a || a, c = '{0.5}', e = '11';
