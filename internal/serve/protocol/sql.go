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

// FunnelsPath and RetentionPath come before an archive's name, and take an Analysis by POST.
const FunnelsPath, RetentionPath = "/v1/funnels/", "/v1/retention/"

// Analysis asks for a funnel or for retention.
type Analysis struct {
	// Person is the field that tells people apart. Graph, if set, joins their ids.
	Person string `json:"person"`
	Graph  string `json:"graph,omitempty"`
	// Steps are a funnel's conditions in SQL, and Within is how long after the first the others may come.
	Steps  []string `json:"steps,omitempty"`
	Within string   `json:"within,omitempty"`
	// Grain is the length of retention's periods.
	Grain string `json:"grain,omitempty"`
	// Where is a condition in SQL on the events that count.
	Where    string `json:"where,omitempty"`
	By       string `json:"by,omitempty"`
	From     string `json:"from,omitempty"`
	To       string `json:"to,omitempty"`
	TimeZone string `json:"timeZone,omitempty"`
	Tenant   string `json:"tenant,omitempty"`
	// Format is as in a SQLRequest, or sql for the statement itself.
	Format string `json:"format,omitempty"`
}

// LateError starts the reason at the end of an answer that is cut off.
const LateError = "\nwiderow: the statement failed: "
