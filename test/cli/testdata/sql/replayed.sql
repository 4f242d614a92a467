-- Grafana: the settings page, the query builder, and the macros $__timeGroupAlias and $__timeFilter.
SELECT current_setting('server_version_num')::int/100 as version;
-- gives: [[1600]]
SELECT extversion FROM pg_extension WHERE extname = 'timescaledb';
-- gives: []
SELECT schema_name AS "name" FROM information_schema.schemata WHERE schema_name NOT IN ('information_schema', 'pg_catalog') ORDER BY schema_name;
-- gives: [[archive] [cube] [document]
SELECT CASE WHEN quote_ident(table_schema) IN (SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END FROM generate_series(
  array_lower(string_to_array(current_setting('search_path'),','),1), array_upper(string_to_array(current_setting('search_path'),','),1)) as i,
  string_to_array(current_setting('search_path'),',') s)
  THEN quote_ident(table_name) ELSE quote_ident(table_schema) || '.' || quote_ident(table_name) END AS "table"
FROM information_schema.tables WHERE quote_ident(table_schema) NOT IN ('information_schema', 'pg_catalog')
ORDER BY CASE WHEN quote_ident(table_schema) IN (SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END FROM generate_series(
  array_lower(string_to_array(current_setting('search_path'),','),1), array_upper(string_to_array(current_setting('search_path'),','),1)) as i,
  string_to_array(current_setting('search_path'),',') s) THEN 0 ELSE 1 END, 1;
-- gives: [archive.orders] [cube."by-device"] [cube.costs]
SELECT quote_ident(column_name) AS "column", data_type AS "type" FROM information_schema.columns
WHERE CASE WHEN array_length(parse_ident('cube.costs'),1) = 2
  THEN quote_ident(table_schema) = (parse_ident('cube.costs'))[1] AND quote_ident(table_name) = (parse_ident('cube.costs'))[2]
  ELSE quote_ident(table_name) = 'cube.costs' AND quote_ident(table_schema) IN (SELECT CASE WHEN trim(s[i]) = '"$user"' THEN user ELSE trim(s[i]) END FROM generate_series(
  array_lower(string_to_array(current_setting('search_path'),','),1), array_upper(string_to_array(current_setting('search_path'),','),1)) as i,
  string_to_array(current_setting('search_path'),',') s) END;
-- gives: [cost numeric]
SELECT floor(extract(epoch from "time")/3600)*3600 AS "time", country, sum(cost)::int FROM cube.costs
WHERE "time" BETWEEN '2024-04-01T00:00:00.123Z' AND '2024-06-01T00:00:00.123Z' GROUP BY 1, 2 ORDER BY 1;
-- gives: [[1.7145648e+09 SE 150]]
-- Metabase: syncing a database, and a question from its builder.
show timezone;
-- gives: [[UTC]]
SELECT nspname, typname FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace WHERE t.oid IN (SELECT DISTINCT enumtypid FROM pg_enum e);
-- gives: []
SELECT "n"."nspname" AS "schema", "c"."relname" AS "name", CASE "c"."relkind" WHEN 'r' THEN 'TABLE' WHEN 'v' THEN 'VIEW' ELSE NULL END AS "type",
  "d"."description" AS "description", NULLIF("stat"."n_live_tup", 0) AS "estimated_row_count"
FROM "pg_catalog"."pg_class" AS "c" INNER JOIN "pg_catalog"."pg_namespace" AS "n" ON "c"."relnamespace" = "n"."oid"
LEFT JOIN "pg_catalog"."pg_description" AS "d" ON ("c"."oid" = "d"."objoid") AND ("d"."objsubid" = 0) AND ("d"."classoid" = 'pg_class'::regclass)
LEFT JOIN "pg_stat_user_tables" AS "stat" ON ("n"."nspname" = "stat"."schemaname") AND ("c"."relname" = "stat"."relname")
WHERE ("n"."nspname" !~ '^pg_') AND ("n"."nspname" <> 'information_schema') AND c.relkind in ('r', 'p', 'v', 'f', 'm') ORDER BY "type" ASC, "schema" ASC, "name" ASC;
-- gives: [cube sales TABLE <nil> <nil>]
SELECT t.schemaname, t.tablename, pg_catalog.has_any_column_privilege(current_user, '"' || t.schemaname || '"."' || t.tablename || '"', 'select'),
  pg_catalog.has_table_privilege(current_user, t.tablename, 'delete')
FROM (SELECT schemaname, tablename FROM pg_catalog.pg_tables UNION SELECT schemaname, viewname FROM pg_catalog.pg_views
  UNION SELECT schemaname, matviewname FROM pg_catalog.pg_matviews) t
WHERE t.schemaname !~ '^pg_' AND pg_catalog.has_schema_privilege(current_user, t.schemaname, 'usage');
-- gives: [graph people true false]
SELECT c.column_name AS "name", CASE WHEN c.udt_schema IN ('public', 'pg_catalog') THEN FORMAT('%s', c.udt_name) ELSE FORMAT('"%s"."%s"', c.udt_schema, c.udt_name) END,
  c.ordinal_position - 1 AS "database-position", c.table_schema AS "table-schema", c.table_name AS "table-name", pk.column_name IS NOT NULL AS "pk?",
  COL_DESCRIPTION(CAST(CAST(FORMAT('%I.%I', CAST(c.table_schema AS TEXT), CAST(c.table_name AS TEXT)) AS REGCLASS) AS OID), c.ordinal_position),
  (column_default IS NOT NULL AND column_default LIKE '%nextval(%') OR is_identity <> 'NO' OR is_generated = 'ALWAYS'
FROM information_schema.columns AS c LEFT JOIN (
  SELECT tc.table_schema, tc.table_name, kc.column_name FROM information_schema.table_constraints AS tc
  INNER JOIN information_schema.key_column_usage AS kc ON tc.constraint_name = kc.constraint_name AND tc.table_schema = kc.table_schema AND tc.table_name = kc.table_name
  WHERE tc.constraint_type = 'PRIMARY KEY') AS pk ON c.table_schema = pk.table_schema AND c.table_name = pk.table_name AND c.column_name = pk.column_name
WHERE c.table_schema !~ '^information_schema|catalog_history|pg_' AND c.table_schema IN ('cube')
UNION ALL SELECT pa.attname, FORMAT('%s', pt.typname), pa.attnum - 1, pn.nspname, pc.relname, FALSE, COL_DESCRIPTION(pc.oid, pa.attnum), FALSE
FROM pg_catalog.pg_class AS pc INNER JOIN pg_catalog.pg_namespace AS pn ON pn.oid = pc.relnamespace
INNER JOIN pg_catalog.pg_attribute AS pa ON pa.attrelid = pc.oid INNER JOIN pg_catalog.pg_type AS pt ON pt.oid = pa.atttypid
WHERE pc.relkind = 'm' AND pa.attnum >= 1 ORDER BY "table-schema" ASC, "table-name" ASC, "database-position" ASC;
-- gives: [cost numeric 3 cube costs false A metric of the type sum.
SELECT fk_ns.nspname, fk_column.attname FROM pg_constraint AS c INNER JOIN pg_namespace AS fk_ns ON c.connamespace = fk_ns.oid
INNER JOIN pg_attribute AS fk_column ON c.conrelid = fk_column.attrelid WHERE c.contype = 'f'::char AND fk_column.attnum = ANY(c.conkey);
-- gives: []
SELECT TRUE AS "_" FROM "cube"."sales" WHERE 1 <> 1 LIMIT 0;
-- gives: []
SELECT SUBSTRING("archive"."costs"."country", 1, 1234) AS "substring1", "archive"."costs"."rate" AS "rate" FROM "archive"."costs" LIMIT 10000;
-- gives: [NO 4]
SELECT "cube"."costs"."country" AS "country" FROM "cube"."costs" GROUP BY "cube"."costs"."country" ORDER BY "cube"."costs"."country" ASC LIMIT 1000;
-- gives: [[NO] [SE]]
SELECT CAST(extract(month from DATE_TRUNC('month', "cube"."costs"."time")) AS integer) AS "time", CAST(SUM("cube"."costs"."cost") AS float) AS "sum" FROM "cube"."costs"
WHERE "cube"."costs"."time" < CAST((NOW() + INTERVAL '1 day') AS date)
GROUP BY DATE_TRUNC('month', "cube"."costs"."time") ORDER BY DATE_TRUNC('month', "cube"."costs"."time") ASC;
-- gives: [[3 600] [5 150]]
