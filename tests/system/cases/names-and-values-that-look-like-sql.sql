-- Names and values that look like SQL are only names and values.
--- tables
'"a""; --"."t%s''x"': {where: zone = spoke.zone}
--- source
create schema "a""; --"; create table "a""; --"."t%s'x"("i""d$1\" int primary key, zone text, "%n" text unique); insert into "a""; --"."t%s'x" values(1,'n','a');
--- changes
update "a""; --"."t%s'x" set "%n"='''); --'; update "a""; --"."t%s'x" set zone='s';
