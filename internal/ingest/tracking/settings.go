package tracking

import "net/url"

// maxRetries is the most that analytics.js allows. With its default of ten, it drops events a few minutes into an outage.
const maxRetries = 100

// Settings is what analytics.js fetches before it sends anything. Whatever is left out here, it sends to Segment's hosts.
type Settings struct {
	// Integrations has one member, since a second would make the library load more scripts.
	Integrations map[string]destination `json:"integrations"`
	Metrics      struct {
		// SampleRate is zero, which turns off the library's reports about itself.
		SampleRate int `json:"sampleRate"`
	} `json:"metrics"`
}

type destination struct {
	APIKey     string             `json:"apiKey"`
	APIHost    string             `json:"apiHost"`
	Protocol   string             `json:"protocol"`
	HTTPConfig map[string]retries `json:"httpConfig"`
}

type retries struct {
	MaxRetryCount int `json:"maxRetryCount"`
}

// NewSettings points the library at a server.
func NewSettings(writeKey string, server url.URL) Settings {
	return Settings{Integrations: map[string]destination{"Segment.io": {
		APIKey: writeKey, APIHost: server.Host + "/v1", Protocol: server.Scheme,
		HTTPConfig: map[string]retries{"backoffConfig": {maxRetries}, "rateLimitConfig": {maxRetries}},
	}}}
}
