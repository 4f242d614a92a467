package protocol

// Token is a bearer token and what it allows.
type Token struct {
	Name   string  `json:"name"`
	Secret string  `json:"secret"`
	Scopes []Scope `json:"scopes"`
	// Resources, if any, are the only ones that it may use, such as "cube/audience" and "stream/pageviews".
	Resources []string `json:"resources,omitempty"`
	// Tenant, if set, is the only one whose data it may read and write.
	Tenant string `json:"tenant,omitempty"`
}

// Scope is what a token must hold to use a route.
type Scope string

// The scopes. Admin includes all others.
const (
	ScopeQuery   Scope = "query"
	ScopeReadRaw Scope = "readRaw"
	ScopeWrite   Scope = "write"
	ScopeErase   Scope = "erase"
	ScopeAdmin   Scope = "admin"
)
