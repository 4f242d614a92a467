package protocol

import "github.com/go-json-experiment/json/jsontext"

// SQLPath takes a SQLRequest by POST.
const SQLPath = "/v1/sql"

// SQLRequest is one SELECT, after any SET statements.
type SQLRequest struct {
	Query string `json:"query"`
	// Parameters are the values of $1, $2 and so on.
	Parameters []jsontext.Value `json:"parameters,omitempty"`
	Tenant     string           `json:"tenant,omitempty"`
	// Format is json, csv or parquet.
	Format string `json:"format,omitempty"`
}

// LateError starts the reason at the end of an answer that is cut off.
const LateError = "\nwiderow: the statement failed: "
