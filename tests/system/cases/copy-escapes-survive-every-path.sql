-- What is special to COPY or to arrays is plain data, in a batch that is large enough to be copied too.
--- tables
public.t: {where: zone = spoke.zone}
--- source
create table t(id text primary key, zone text, v text);
--- changes
insert into t select g||E'\\.\n\\N\t\r\b\f', 'n', (array['\.','\N','',null,E'\x0b\x01'])[g%5+1] from generate_series(1,200) g; update t set zone='s' where length(id)%2=0; update t set id='\.' where id like '7\\%';
