-- As much of PostgreSQL's catalog as clients ask for. Each definition comes after those that it needs, and ends a line with its semicolon.
-- A macro gives its tables' columns other names, which would otherwise hide those in its arguments.

CREATE TEMP VIEW pg_settings AS SELECT unnest(map_keys(_settings())) AS name, unnest(map_values(_settings())) AS setting,
  NULL::text AS unit, NULL::text AS short_desc, 'string' AS vartype;
CREATE TEMP MACRO current_setting(wanted) AS _settings()[lower(wanted)], (wanted, missing_ok) AS _settings()[lower(wanted)];
CREATE TEMP MACRO version() AS 'PostgreSQL 16.0 (Widerow, on DuckDB)';
CREATE TEMP MACRO current_database() AS current_setting('database');
CREATE TEMP MACRO "current_catalog"() AS current_setting('database');
CREATE TEMP MACRO "current_user"() AS current_setting('session_authorization');
CREATE TEMP MACRO "session_user"() AS current_setting('session_authorization');
CREATE TEMP MACRO "user"() AS current_setting('session_authorization');
CREATE TEMP MACRO pg_get_userbyid(id) AS 'widerow';
CREATE TEMP MACRO pg_encoding_to_char(encoding) AS 'UTF8';
CREATE TEMP MACRO pg_is_in_recovery() AS false;
CREATE TEMP MACRO pg_backend_pid() AS 0;

CREATE TEMP MACRO quote_ident(text) AS CASE WHEN regexp_full_match(text, '[a-z_][a-z0-9_]*') THEN text ELSE '"' || replace(text, '"', '""') || '"' END;
CREATE TEMP MACRO quote_literal(text) AS '''' || replace(text, '''', '''''') || '''';
CREATE TEMP MACRO parse_ident(text) AS list_transform(regexp_extract_all(text, '"(?:[^"]|"")*"|[^." ]+'),
  lambda part: CASE WHEN part LIKE '"%' THEN replace(part[2:-2], '""', '"') ELSE lower(part) END);
CREATE TEMP MACRO array_lower(items, dimension) AS CASE WHEN len(items) > 0 THEN 1 END;
CREATE TEMP MACRO array_upper(items, dimension) AS nullif(len(items), 0);
CREATE TEMP MACRO string_to_array_row(text, separator) AS TABLE SELECT string_split(text, separator);
CREATE TEMP MACRO _pg_expandarray(items) AS unnest(list_transform(items, lambda item, place: {x: item, n: place}));
CREATE TEMP MACRO pg_get_keywords() AS TABLE SELECT keyword_name AS word, left(upper(keyword_category), 1) AS catcode FROM duckdb_keywords();

CREATE TEMP VIEW pg_namespace AS SELECT oid::bigint AS oid, nspname, 10::bigint AS nspowner, NULL::text[] AS nspacl FROM (
  VALUES (11, 'pg_catalog'), (2200, 'public'), (13000, 'information_schema')
  UNION ALL SELECT DISTINCT 16384 + hash(schema) % 1000000, schema FROM _relations
) AS n(oid, nspname);
CREATE TEMP MACRO current_schemas(implicit) AS (SELECT CASE WHEN implicit THEN ['pg_catalog'] ELSE [] END || list_filter(
  list_transform(string_split(current_setting('search_path'), ','), lambda part: trim(part, ' "')), lambda part: part <> '$user'));
CREATE TEMP MACRO "current_schema"() AS current_schemas(false)[1];

CREATE TEMP VIEW pg_class AS SELECT r.oid, r.name AS relname, n.oid AS relnamespace, 0::bigint AS reltype, 0::bigint AS reloftype, 10::bigint AS relowner,
  2::bigint AS relam, 0::bigint AS reltablespace, 0 AS relpages, -1::real AS reltuples, 0::bigint AS reltoastrelid, false AS relhasindex, false AS relisshared,
  'p' AS relpersistence, 'r' AS relkind, 0::smallint AS relchecks, false AS relhasrules, false AS relhastriggers, false AS relhassubclass,
  false AS relrowsecurity, false AS relforcerowsecurity, true AS relispopulated, 'd' AS relreplident, false AS relispartition,
  NULL::text[] AS relacl, NULL::text[] AS reloptions, NULL::text AS relpartbound
FROM _relations r JOIN pg_namespace n ON n.nspname = r.schema;
CREATE TEMP VIEW pg_tables AS SELECT schema AS schemaname, name AS tablename, 'widerow' AS tableowner, NULL::text AS tablespace,
  false AS hasindexes, false AS hasrules, false AS hastriggers, false AS rowsecurity FROM _relations;
CREATE TEMP MACRO to_regclass(wanted) AS coalesce(
  try_cast(wanted AS bigint), map {'pg_class': 1259, 'pg_namespace': 2615, 'pg_type': 1247, 'pg_constraint': 2606, 'pg_proc': 1255}[parse_ident(wanted::text)[-1]],
  (SELECT min(_oid) FROM _relations _(_oid, _schema, _name) WHERE parse_ident(wanted::text) IN ([_name], [_schema, _name])));
CREATE TEMP MACRO regclass_name(wanted) AS (SELECT _schema || '.' || quote_ident(_name) FROM _relations _(_oid, _schema, _name) WHERE _oid = wanted);

CREATE TEMP VIEW _types AS FROM (VALUES
  (16, 'bool', 'boolean', 1, 'B', 1000), (17, 'bytea', 'bytea', -1, 'U', 1001), (19, 'name', 'name', 64, 'S', 1003), (20, 'int8', 'bigint', 8, 'N', 1016),
  (21, 'int2', 'smallint', 2, 'N', 1005), (23, 'int4', 'integer', 4, 'N', 1007), (25, 'text', 'text', -1, 'S', 1009), (26, 'oid', 'oid', 4, 'N', 1028),
  (114, 'json', 'json', -1, 'U', 199), (700, 'float4', 'real', 4, 'N', 1021), (701, 'float8', 'double precision', 8, 'N', 1022),
  (1043, 'varchar', 'character varying', -1, 'S', 1015), (1082, 'date', 'date', 4, 'D', 1182), (1083, 'time', 'time without time zone', 8, 'D', 1183),
  (1114, 'timestamp', 'timestamp without time zone', 8, 'D', 1115), (1184, 'timestamptz', 'timestamp with time zone', 8, 'D', 1185),
  (1186, 'interval', 'interval', 16, 'T', 1187), (1700, 'numeric', 'numeric', -1, 'N', 1231), (2950, 'uuid', 'uuid', 16, 'U', 2951)
) AS t(oid, name, spelled, length, category, list);
CREATE TEMP VIEW pg_type AS SELECT oid::bigint AS oid, typname, 11::bigint AS typnamespace, 10::bigint AS typowner, typlen::smallint AS typlen, 'b' AS typtype,
  typcategory, true AS typisdefined, ',' AS typdelim, 0::bigint AS typrelid, typelem::bigint AS typelem, typarray::bigint AS typarray, typinput,
  false AS typnotnull, 0::bigint AS typbasetype, -1 AS typtypmod, 0 AS typndims, 0::bigint AS typcollation, NULL::text AS typdefault
FROM (
  SELECT oid, name, length, category, 0, list, name || 'in' FROM _types
  UNION ALL SELECT list, '_' || name, -1, 'A', oid, 0, 'pg_catalog.array_in' FROM _types
) AS t(oid, typname, typlen, typcategory, typelem, typarray, typinput);
CREATE TEMP MACRO format_type(wanted, modifier) AS (
  SELECT _spelled || CASE WHEN _list = wanted THEN '[]' ELSE '' END FROM _types _(_oid, _name, _spelled, _length, _category, _list) WHERE _oid = wanted OR _list = wanted);
CREATE TEMP MACRO regtype_name(wanted) AS format_type(wanted, -1);
CREATE TEMP MACRO to_regtype(wanted) AS (SELECT _oid::bigint FROM _types _(_oid, _name, _spelled, _length, _category, _list) WHERE _name = wanted::text OR _spelled = wanted::text);

CREATE TEMP VIEW pg_attribute AS SELECT a.relation AS attrelid, a.name AS attname, t.oid::bigint AS atttypid, t.length::smallint AS attlen, a.number AS attnum,
  0 AS attndims, -1 AS atttypmod, -1 AS attstattarget, 'p' AS attstorage, '' AS attcompression, false AS attnotnull, false AS atthasdef, '' AS attidentity,
  '' AS attgenerated, false AS attisdropped, true AS attislocal, 0 AS attinhcount, 0::bigint AS attcollation, NULL::text[] AS attacl, NULL::text[] AS attoptions
FROM _attributes a JOIN _types t ON t.spelled = a.type;
CREATE TEMP VIEW pg_description AS SELECT relation AS objoid, 1259::bigint AS classoid, number::integer AS objsubid, remark AS description
FROM _attributes WHERE remark IS NOT NULL;
CREATE TEMP MACRO col_description(wanted, place) AS (SELECT _description FROM pg_description _(_objoid, _classoid, _objsubid, _description) WHERE _objoid = wanted AND _objsubid = place);
CREATE TEMP MACRO obj_description(wanted) AS NULL::text, (wanted, catalog) AS NULL::text;

CREATE TEMP VIEW pg_database AS SELECT 1::bigint AS oid, current_database() AS datname, 10::bigint AS datdba, 6 AS encoding, 'c' AS datlocprovider,
  false AS datistemplate, true AS datallowconn, 'C' AS datcollate, 'C' AS datctype, NULL::text AS daticulocale, NULL::text AS daticurules, NULL::text[] AS datacl;
CREATE TEMP VIEW pg_roles AS SELECT 10::bigint AS oid, 'widerow' AS rolname, false AS rolsuper, true AS rolcanlogin;
CREATE TEMP VIEW pg_am AS SELECT 2::bigint AS oid, 'heap' AS amname, 't' AS amtype;

CREATE TEMP MACRO has_table_privilege(relation, privilege) AS lower(privilege) = 'select', (role, relation, privilege) AS lower(privilege) = 'select';
CREATE TEMP MACRO has_any_column_privilege(relation, privilege) AS lower(privilege) = 'select', (role, relation, privilege) AS lower(privilege) = 'select';
CREATE TEMP MACRO pg_get_expr(expression, relation) AS NULL::text, (expression, relation, pretty) AS NULL::text;
CREATE TEMP MACRO pg_get_indexdef(id) AS NULL::text, (id, place, pretty) AS NULL::text;
CREATE TEMP MACRO pg_get_constraintdef(id) AS NULL::text, (id, pretty) AS NULL::text;
CREATE TEMP MACRO pg_get_viewdef(id) AS NULL::text, (id, pretty) AS NULL::text;
CREATE TEMP MACRO pg_get_serial_sequence(relation, attribute) AS NULL::text;
CREATE TEMP MACRO pg_get_statisticsobjdef_columns(id) AS NULL::text;
CREATE TEMP MACRO pg_relation_is_publishable(id) AS false;
CREATE TEMP MACRO pg_table_size(id) AS NULL::bigint;

CREATE TEMP VIEW information_schema_schemata AS SELECT current_database() AS catalog_name, nspname AS schema_name, 'widerow' AS schema_owner FROM pg_namespace;
CREATE TEMP VIEW information_schema_tables AS SELECT current_database() AS table_catalog, schema AS table_schema, name AS table_name,
  'BASE TABLE' AS table_type, 'NO' AS is_insertable_into, 'NO' AS is_typed FROM _relations;
CREATE TEMP VIEW information_schema_columns AS SELECT current_database() AS table_catalog, r.schema AS table_schema, r.name AS table_name,
  a.name AS column_name, a.number::integer AS ordinal_position, NULL::text AS column_default, 'YES' AS is_nullable, a.type AS data_type,
  NULL::integer AS character_maximum_length, NULL::integer AS numeric_precision, NULL::integer AS numeric_scale, NULL::integer AS datetime_precision,
  'pg_catalog' AS udt_schema, t.name AS udt_name, 'NO' AS is_identity, 'NEVER' AS is_generated, 'NO' AS is_updatable
FROM _attributes a JOIN _relations r ON r.oid = a.relation JOIN _types t ON t.spelled = a.type ORDER BY r.schema, r.name, a.number;

-- There is nothing of these sorts.

CREATE TEMP VIEW pg_attrdef AS SELECT NULL::bigint AS oid, NULL::bigint AS adrelid, NULL::smallint AS adnum, NULL::text AS adbin WHERE false;
CREATE TEMP VIEW pg_collation AS SELECT NULL::bigint AS oid, NULL::text AS collname, NULL::bigint AS collnamespace WHERE false;
CREATE TEMP VIEW pg_constraint AS SELECT NULL::bigint AS oid, NULL::text AS conname, NULL::bigint AS connamespace, NULL::text AS contype,
  NULL::boolean AS condeferrable, NULL::boolean AS condeferred, NULL::boolean AS convalidated, NULL::bigint AS conrelid, NULL::bigint AS contypid,
  NULL::bigint AS conindid, NULL::bigint AS conparentid, NULL::bigint AS confrelid, NULL::text AS confupdtype, NULL::text AS confdeltype,
  NULL::text AS confmatchtype, NULL::boolean AS connoinherit, NULL::smallint[] AS conkey, NULL::smallint[] AS confkey,
  NULL::text AS conbin WHERE false;
CREATE TEMP VIEW pg_depend AS SELECT NULL::bigint AS classid, NULL::bigint AS objid, NULL::integer AS objsubid, NULL::bigint AS refclassid,
  NULL::bigint AS refobjid, NULL::integer AS refobjsubid, NULL::text AS deptype WHERE false;
CREATE TEMP VIEW pg_enum AS SELECT NULL::bigint AS oid, NULL::bigint AS enumtypid, NULL::real AS enumsortorder, NULL::text AS enumlabel WHERE false;
CREATE TEMP VIEW pg_extension AS SELECT NULL::bigint AS oid, NULL::text AS extname, NULL::bigint AS extnamespace, NULL::text AS extversion WHERE false;
CREATE TEMP VIEW pg_index AS SELECT NULL::bigint AS indexrelid, NULL::bigint AS indrelid, NULL::smallint AS indnatts, NULL::smallint AS indnkeyatts,
  NULL::boolean AS indisunique, NULL::boolean AS indnullsnotdistinct, NULL::boolean AS indisprimary, NULL::boolean AS indisexclusion,
  NULL::boolean AS indisclustered, NULL::boolean AS indisvalid, NULL::boolean AS indisreplident, NULL::smallint[] AS indkey,
  NULL::bigint[] AS indcollation, NULL::bigint[] AS indclass, NULL::smallint[] AS indoption, NULL::text AS indexprs, NULL::text AS indpred WHERE false;
CREATE TEMP VIEW pg_indexes AS SELECT NULL::text AS schemaname, NULL::text AS tablename, NULL::text AS indexname, NULL::text AS indexdef WHERE false;
CREATE TEMP VIEW pg_inherits AS SELECT NULL::bigint AS inhrelid, NULL::bigint AS inhparent, NULL::integer AS inhseqno,
  NULL::boolean AS inhdetachpending WHERE false;
CREATE TEMP VIEW pg_matviews AS SELECT NULL::text AS schemaname, NULL::text AS matviewname, NULL::text AS definition WHERE false;
CREATE TEMP VIEW pg_opclass AS SELECT NULL::bigint AS oid, NULL::text AS opcname, NULL::bigint AS opcnamespace,
  NULL::boolean AS opcdefault WHERE false;
CREATE TEMP VIEW pg_policy AS SELECT NULL::bigint AS oid, NULL::text AS polname, NULL::bigint AS polrelid, NULL::text AS polcmd,
  NULL::boolean AS polpermissive, NULL::bigint[] AS polroles, NULL::text AS polqual, NULL::text AS polwithcheck WHERE false;
CREATE TEMP VIEW pg_proc AS SELECT NULL::bigint AS oid, NULL::text AS proname, NULL::bigint AS pronamespace, NULL::text AS prokind,
  NULL::bigint AS prorettype, NULL::bigint[] AS proargtypes, NULL::text[] AS proargnames WHERE false;
CREATE TEMP VIEW pg_publication AS SELECT NULL::bigint AS oid, NULL::text AS pubname, NULL::boolean AS puballtables WHERE false;
CREATE TEMP VIEW pg_publication_namespace AS SELECT NULL::bigint AS oid, NULL::bigint AS pnpubid, NULL::bigint AS pnnspid WHERE false;
CREATE TEMP VIEW pg_publication_rel AS SELECT NULL::bigint AS oid, NULL::bigint AS prpubid, NULL::bigint AS prrelid, NULL::text AS prqual,
  NULL::smallint[] AS prattrs WHERE false;
CREATE TEMP VIEW pg_range AS SELECT NULL::bigint AS rngtypid, NULL::bigint AS rngsubtype, NULL::bigint AS rngmultitypid WHERE false;
CREATE TEMP VIEW pg_sequence AS SELECT NULL::bigint AS seqrelid, NULL::bigint AS seqtypid, NULL::bigint AS seqstart, NULL::bigint AS seqincrement,
  NULL::bigint AS seqmax, NULL::bigint AS seqmin, NULL::bigint AS seqcache, NULL::boolean AS seqcycle WHERE false;
CREATE TEMP VIEW pg_stat_user_tables AS SELECT NULL::bigint AS relid, NULL::text AS schemaname, NULL::text AS relname,
  NULL::bigint AS n_live_tup WHERE false;
CREATE TEMP VIEW pg_statistic_ext AS SELECT NULL::bigint AS oid, NULL::bigint AS stxrelid, NULL::text AS stxname, NULL::bigint AS stxnamespace,
  NULL::integer AS stxstattarget, NULL::text[] AS stxkind WHERE false;
CREATE TEMP VIEW pg_tablespace AS SELECT NULL::bigint AS oid, NULL::text AS spcname WHERE false;
CREATE TEMP VIEW pg_views AS SELECT NULL::text AS schemaname, NULL::text AS viewname, NULL::text AS viewowner, NULL::text AS definition WHERE false;
CREATE TEMP VIEW information_schema_views AS SELECT NULL::text AS table_catalog, NULL::text AS table_schema, NULL::text AS table_name,
  NULL::text AS view_definition WHERE false;
CREATE TEMP VIEW information_schema_table_constraints AS SELECT NULL::text AS constraint_schema, NULL::text AS constraint_name,
  NULL::text AS table_schema, NULL::text AS table_name, NULL::text AS constraint_type WHERE false;
CREATE TEMP VIEW information_schema_key_column_usage AS SELECT NULL::text AS constraint_schema, NULL::text AS constraint_name,
  NULL::text AS table_schema, NULL::text AS table_name, NULL::text AS column_name, NULL::integer AS ordinal_position WHERE false;
