//go:build cgo && (linux || darwin) && (amd64 || arm64)

package duckdb

import (
	"cmp"
	"strings"

	api "github.com/duckdb/duckdb-go-bindings"

	"github.com/widerow/widerow/internal/data/datatype"
)

// types has PostgreSQL's nearest to each of DuckDB's. Any other is text.
var types = map[api.Type]datatype.Type{
	api.TypeBoolean: datatype.Boolean,
	api.TypeTinyInt: datatype.SmallInt, api.TypeUTinyInt: datatype.SmallInt, api.TypeSmallInt: datatype.SmallInt,
	api.TypeUSmallInt: datatype.Integer, api.TypeInteger: datatype.Integer,
	api.TypeUInteger: datatype.BigInt, api.TypeBigInt: datatype.BigInt,
	api.TypeUBigInt: datatype.Numeric, api.TypeHugeInt: datatype.Numeric, api.TypeUHugeInt: datatype.Numeric, api.TypeDecimal: datatype.Numeric,
	api.TypeFloat: datatype.Real, api.TypeDouble: datatype.Double,
	api.TypeBlob: datatype.Bytes, api.TypeUUID: datatype.UUID,
	api.TypeDate: datatype.Date, api.TypeTime: datatype.Time, api.TypeInterval: datatype.Interval,
	api.TypeTimestamp: datatype.Timestamp, api.TypeTimestampS: datatype.Timestamp, api.TypeTimestampMS: datatype.Timestamp, api.TypeTimestampNS: datatype.Timestamp,
	api.TypeTimestampTZ: datatype.TimestampTZ, api.TypeTimestampTZNS: datatype.TimestampTZ,
	api.TypeStruct: datatype.JSON, api.TypeMap: datatype.JSON, api.TypeUnion: datatype.JSON, api.TypeArray: datatype.JSON, api.TypeList: datatype.JSON,
}

// columnOf destroys the type.
func columnOf(name string, logical api.LogicalType) datatype.Column {
	c := datatype.Column{Name: name}
	if logical.Ptr == nil {
		return c
	}
	defer api.DestroyLogicalType(&logical)
	id := api.GetTypeId(logical)
	switch c.Type = cmp.Or(types[id], datatype.Text); {
	case id == api.TypeInvalid || id == api.TypeAny:
		c.Type = datatype.Unknown
	case id == api.TypeDecimal:
		c.Scale = int(api.DecimalScale(logical))
	case id == api.TypeVarchar && api.LogicalTypeGetAlias(logical) == "JSON":
		c.Type = datatype.JSON
	case id == api.TypeList:
		if element := columnOf(name, api.ListTypeChildType(logical)); !element.Array && element.Type != datatype.JSON && element.Type != datatype.Bytes {
			c, c.Array = element, true
		}
	}
	return c
}

// asText returns an expression that spells a value nearly as PostgreSQL does. Respell does the rest.
func asText(value string, c datatype.Column) string {
	switch {
	case c.Array || c.Type == datatype.JSON:
		value += "::JSON"
	case c.Type == datatype.Bytes:
		value = `'\x' || lower(hex(` + value + "))"
	case c.Type == datatype.Timestamp:
		value += "::TIMESTAMP"
	}
	return "CAST(" + value + " AS VARCHAR)"
}

var infinite = map[string]string{"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN", "-nan": "NaN"}

func respell(text string, c datatype.Column) string {
	switch {
	case c.Array:
	case c.Type == datatype.Boolean:
		return text[:1]
	case c.Type == datatype.Numeric && c.Scale > 0:
		return cmp.Or(strings.TrimSuffix(strings.TrimRight(text, "0"), "."), "0")
	case c.Type == datatype.Real || c.Type == datatype.Double:
		return cmp.Or(infinite[text], strings.TrimSuffix(text, ".0"))
	case c.Type == datatype.Interval:
		return strings.Replace(text, "month", "mon", 1)
	}
	return text
}
