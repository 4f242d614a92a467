package postgres

import (
	"bytes"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/widerow/widerow/internal/data/datatype"
	"github.com/widerow/widerow/internal/serve/sql"
)

// oids has that of each type, and that of its arrays.
var oids = map[datatype.Type][2]uint32{
	datatype.Boolean: {pgtype.BoolOID, pgtype.BoolArrayOID}, datatype.SmallInt: {pgtype.Int2OID, pgtype.Int2ArrayOID},
	datatype.Integer: {pgtype.Int4OID, pgtype.Int4ArrayOID}, datatype.BigInt: {pgtype.Int8OID, pgtype.Int8ArrayOID},
	datatype.Numeric: {pgtype.NumericOID, pgtype.NumericArrayOID}, datatype.Real: {pgtype.Float4OID, pgtype.Float4ArrayOID},
	datatype.Double: {pgtype.Float8OID, pgtype.Float8ArrayOID}, datatype.Text: {pgtype.TextOID, pgtype.TextArrayOID},
	datatype.Bytes: {pgtype.ByteaOID, pgtype.ByteaArrayOID}, datatype.JSON: {pgtype.JSONOID, pgtype.JSONArrayOID},
	datatype.UUID: {pgtype.UUIDOID, pgtype.UUIDArrayOID}, datatype.Date: {pgtype.DateOID, pgtype.DateArrayOID},
	datatype.Time: {pgtype.TimeOID, pgtype.TimeArrayOID}, datatype.Interval: {pgtype.IntervalOID, pgtype.IntervalArrayOID},
	datatype.Timestamp: {pgtype.TimestampOID, pgtype.TimestampArrayOID}, datatype.TimestampTZ: {pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID},
}

// alike has the types that only parameters have, with the OID that each is read as.
var alike = map[uint32]uint32{
	pgtype.VarcharOID: pgtype.TextOID, pgtype.BPCharOID: pgtype.TextOID, pgtype.NameOID: pgtype.TextOID, pgtype.VarcharArrayOID: pgtype.TextArrayOID,
	pgtype.OIDOID: pgtype.Int8OID, pgtype.OIDArrayOID: pgtype.Int8ArrayOID, pgtype.JSONBOID: pgtype.JSONOID,
}

func oidOf(c datatype.Column) uint32 {
	pair, known := oids[c.Type]
	switch {
	case !known:
		return pgtype.TextOID
	case c.Array:
		return pair[1]
	}
	return pair[0]
}

// columnOf gives an Unknown for zero, and for a type that SQL here lacks.
func columnOf(oid uint32) datatype.Column {
	for t, pair := range oids {
		for i, own := range pair {
			if own == oid || own == alike[oid] {
				return datatype.Column{Type: t, Array: i == 1}
			}
		}
	}
	return datatype.Column{}
}

// typeMaps are not safe for concurrent use.
var typeMaps = sync.Pool{New: func() any { return pgtype.NewMap() }}

// transcode turns a value of a type from one format into the other.
func transcode(types *pgtype.Map, oid uint32, from int16, value []byte) ([]byte, error) {
	t, known := types.TypeForOID(oid)
	switch {
	case !known:
		return nil, fmt.Errorf("the type %d is unknown", oid)
	case oid == pgtype.TextOID || oid == pgtype.JSONOID:
		return value, nil
	case oid == pgtype.NumericOID && bytes.ContainsRune(value, 'e') && from == pgproto3.TextFormat:
		exact, _, err := big.ParseFloat(string(value), 10, 53, big.ToNearestEven)
		if err != nil {
			return nil, err
		}
		value = exact.Append(nil, 'f', -1)
	}
	decoded, err := t.Codec.DecodeValue(types, oid, from, value)
	if err != nil {
		return nil, err
	}
	return types.Encode(oid, 1-from, decoded, []byte{})
}

func decodeParameter(oid uint32, binary bool, value []byte) (p sql.Parameter, err error) {
	if p.Column = columnOf(oid); value == nil {
		return p, nil
	}
	types := typeMaps.Get().(*pgtype.Map)
	defer typeMaps.Put(types)
	if binary {
		if value, err = transcode(types, oid, pgproto3.BinaryFormat, value); err != nil {
			return p, err
		}
	}
	if !utf8.Valid(value) || bytes.IndexByte(value, 0) >= 0 {
		return p, errors.New("it is not UTF-8, or has a zero byte")
	}
	p.Value = append([]byte{}, value...)
	return p, nil
}

// encoder puts rows in the formats that a client has asked for.
type encoder struct {
	columns []datatype.Column
	formats []int16
	types   *pgtype.Map
}

func newEncoder(columns []datatype.Column, formats []int16) encoder {
	return encoder{columns, formats, typeMaps.Get().(*pgtype.Map)}
}

func (e encoder) close() { typeMaps.Put(e.types) }

// encode works in place.
func (e encoder) encode(row [][]byte) (_ [][]byte, err error) {
	for i, c := range e.columns {
		value := row[i]
		if value != nil && c.Array {
			row[i], err = arrayOf(value)
		}
		if value != nil && err == nil && formatOf(e.formats, i) == pgproto3.BinaryFormat {
			row[i], err = transcode(e.types, oidOf(c), pgproto3.TextFormat, row[i])
		}
		if err != nil {
			return nil, &sql.Error{State: "22003", Message: fmt.Sprintf("%.80q in the column %s is no value of PostgreSQL's type %s; cast it to text", value, c.Name, c.Type)}
		}
	}
	return row, nil
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayOf spells a JSON array as PostgreSQL's.
func arrayOf(list []byte) ([]byte, error) {
	var elements []jsontext.Value
	err := json.Unmarshal(list, &elements)
	spelled := make([]string, len(elements))
	for i, element := range elements {
		switch spelled[i] = string(element); element.Kind() {
		case 'n':
			spelled[i] = "NULL"
		case 't', 'f':
			spelled[i] = spelled[i][:1]
		case '"':
			text, _ := jsontext.AppendUnquote(nil, element) // it has been read
			spelled[i] = `"` + escaper.Replace(string(text)) + `"`
		default:
		}
	}
	return []byte("{" + strings.Join(spelled, ",") + "}"), err
}
