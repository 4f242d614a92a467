package sql

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/serve/sql/syntax"
)

const tenantSetting, zoneSetting, pathSetting, timeoutSetting = "tenant", "timezone", "search_path", "statement_timeout"

// changeable are the settings that a session can change, with their defaults.
var changeable = map[string]string{
	tenantSetting: "", zoneSetting: "UTC", pathSetting: `"$user", public`, timeoutSetting: "0", "application_name": "",
}

// fixed are those that drivers set or ask for. A client may set them, and they stay as they are.
var fixed = map[string]string{
	"server_version": "16.0", "server_version_num": "160000", "server_encoding": "UTF8", "client_encoding": "UTF8",
	"datestyle": "ISO, MDY", "intervalstyle": "postgres", "bytea_output": "hex", "extra_float_digits": "1", "integer_datetimes": "on",
	"standard_conforming_strings": "on", "client_min_messages": "notice", "max_identifier_length": "255", "max_index_keys": "32",
	"default_transaction_read_only": "on", "transaction_read_only": "on", "is_superuser": "off", "jit": "off",
	"default_transaction_isolation": "read committed", "transaction_isolation": "read committed",
	"lock_timeout": "0", "idle_in_transaction_session_timeout": "0", "session_authorization": "widerow", "database": "widerow",
}

var synonyms = map[string]string{"time zone": zoneSetting, "transaction isolation level": "transaction_isolation", "widerow.tenant": tenantSetting, "schema": pathSetting}

func settingName(written string) string {
	name := strings.ToLower(strings.Trim(strings.Join(strings.Fields(written), " "), `"`))
	return cmp.Or(synonyms[name], name)
}

// Setting returns the value of one, by its name in lower case.
func (s *Session) Setting(name string) string {
	for _, settings := range []map[string]string{s.local, s.set, s.initial, changeable} {
		if value, found := settings[name]; found {
			return value
		}
	}
	return fixed[name]
}

// spellSettings returns them all as a map in SQL.
func (s *Session) spellSettings() string {
	var entries []string
	for _, name := range slices.Concat(slices.Collect(maps.Keys(changeable)), slices.Collect(maps.Keys(fixed))) {
		entries = append(entries, syntax.QuoteText(name)+": "+syntax.QuoteText(s.Setting(name)))
	}
	return "map {" + strings.Join(entries, ", ") + "}"
}

// Start gives the session a setting that its client has named on connecting. It ignores one that it cannot take,
// but for the tenant, since drivers send all sorts.
func (s *Session) Start(name, value string) error {
	name = settingName(name)
	err := checkSetting(name, value)
	if _, known := changeable[name]; known && err == nil || name == "session_authorization" || name == "database" {
		s.initial[name] = value
	}
	if name != tenantSetting {
		return nil
	}
	return err
}

func checkSetting(name, value string) (err error) {
	_, known := changeable[name]
	switch {
	case !known && fixed[name] == "":
		return failure(undefinedObject, "there is no setting %.80q that a session may use; it can set %s", name, strings.Join(slices.Sorted(maps.Keys(changeable)), ", "))
	case len(value) > event.MaxTenantBytes:
		return failure(invalidValue, "%s has more than %d bytes; give a shorter one", name, event.MaxTenantBytes)
	case name == zoneSetting:
		if _, err := time.LoadLocation(value); err != nil || value == "" || value == "Local" {
			return failure(invalidValue, "there is no time zone %q; name one like UTC or Europe/Stockholm", value)
		}
	case name == timeoutSetting:
		if _, err := parseTimeout(value); err != nil {
			return failure(invalidValue, "statement_timeout is %q; give milliseconds, or a duration like 30s", value)
		}
	}
	return nil
}

func parseTimeout(value string) (time.Duration, error) {
	if _, err := strconv.Atoi(value); err == nil {
		value += "ms"
	}
	return time.ParseDuration(strings.NewReplacer(" ", "", "min", "m").Replace(value))
}

func (s *Session) change(written, value string, local bool) error {
	name, settings := settingName(written), s.set
	if local {
		settings = s.local
	}
	if strings.EqualFold(value, "DEFAULT") || name == zoneSetting && strings.EqualFold(value, "LOCAL") {
		delete(s.local, name)
		delete(settings, name)
		return checkSetting(name, s.Setting(name))
	}
	if len(value) >= 2 && value[0] == '\'' && value[len(value)-1] == '\'' {
		value = strings.ReplaceAll(value[1:len(value)-1], "''", "'")
	} else if name != pathSetting {
		value = strings.Trim(value, `"`)
	}
	if name == zoneSetting && strings.EqualFold(value, "UTC") {
		value = "UTC"
	}
	err := checkSetting(name, value)
	if _, known := changeable[name]; known && err == nil && (!local || s.InTransaction) {
		delete(s.local, name)
		settings[name] = value
	}
	return err
}

func (s *Session) show(written string) (string, error) {
	name := settingName(written)
	value := s.Setting(name)
	return "SELECT " + syntax.QuoteText(value) + " AS " + syntax.QuoteName(name), checkSetting(name, value)
}

// zone returns the session's, and whether a SET has chosen it. What a driver sends on connecting is only its machine's.
func (s *Session) zone() (_ *time.Location, chosen bool) {
	zone, _ := time.LoadLocation(s.Setting(zoneSetting)) // it has been checked
	return zone, s.set[zoneSetting] != "" || s.local[zoneSetting] != ""
}

func (s *Session) searchPath() (schemas []string) {
	for schema := range strings.SplitSeq(s.Setting(pathSetting), ",") {
		schemas = append(schemas, syntax.Fold(strings.Trim(schema, ` "'`)))
	}
	return schemas
}

func (s *Session) timeout() time.Duration {
	if own, _ := parseTimeout(s.Setting(timeoutSetting)); own > 0 { // it has been checked
		return min(own, s.engine.options.Timeout)
	}
	return s.engine.options.Timeout
}
