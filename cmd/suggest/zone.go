package suggest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	// zoneInName finds a header such as "Time (NPT)", "Time UTC+2" or "Time (Europe/Oslo)".
	zoneInName = regexp.MustCompile(`\([A-Z]{1,4}T\)|(?i:UTC|GMT) ?[-+][\d:]*[1-9]|(?:Africa|America|Asia|Australia|Europe|Pacific|US)/[A-Z]`)
	// zoneWords name zones, besides the abbreviations that a stream knows.
	zoneWords = []string{"cst", "cdt", "ist", "bst", "ast", "adt", "pt", "mt", "ct", "et", "pacific", "mountain", "central", "eastern", "mez", "mesz"}
	utcWords  = []string{"utc", "gmt"}
)

// withZone joins times that have no zone to a column of zones. It refuses to read as UTC a column whose name has another zone.
func (s *sample) withZone(t timing, given string) (timing, error) {
	if !s.lacksZone(t) {
		return t, nil
	}
	parts := t.columns()
	named := slices.IndexFunc(parts, func(p part) bool { return s.namesZone(p.path) })
	if named >= 0 && given == "" {
		return t, fmt.Errorf("%q names a zone; give --time-zone, such as America/Los_Angeles or UTC", parts[named].path)
	}
	inUTC := slices.ContainsFunc(parts, func(p part) bool { return hasWord(p.path, utcWords...) })
	at := slices.IndexFunc(s.fields, s.holdsZones)
	if at < 0 || named >= 0 || inUTC || t.field.all(t.isDate) {
		return t, nil
	}
	zones := s.fields[at]
	joined, err := s.join(append(parts, part{field: zones, glue: " "}), []string{t.format},
		"write zones like America/Chicago or -05:00, or give --time-zone if there is only one")
	if err != nil && given != "" && zones.distinct() == 1 {
		return t, nil
	}
	return joined, err
}

// lacksZone says whether any of the times depends on the stream's zone, as an epoch or a time with an offset does not.
func (s *sample) lacksZone(t timing) bool {
	elsewhere := *s
	elsewhere.zone = "Etc/GMT+12"               // where nobody lives
	here, _, _ := s.readWith(t.field, t.format) // the format has been tried
	there, _, _ := elsewhere.readWith(t.field, t.format)
	for hash, at := range there {
		if own, found := here[hash]; found && own != at {
			return true
		}
	}
	return false
}

func (s *sample) isZone(text string) bool { return s.isTime("2020-01-01 00:00 "+text, "auto") }

// namesZone says whether a column's name has a zone other than UTC.
func (s *sample) namesZone(path string) bool {
	return zoneInName.MatchString(strings.ReplaceAll(path, "(GMT)", "")) || slices.ContainsFunc(wordsOf(path), func(word string) bool {
		return slices.Contains(zoneWords, word) || len(word) > 2 && word[0] > '9' && !slices.Contains(utcWords, word) && s.isZone(strings.ToUpper(word))
	})
}

// holdsZones goes by the name alone where that leaves no doubt, so that zones which cannot be read are reported.
func (s *sample) holdsZones(f *field) bool {
	if name := plainName(f.path); strings.HasSuffix(name, "timezone") || strings.HasSuffix(name, "utcoffset") || name == "tz" {
		return f.scalar()
	}
	return endsWith(f.path, "zone", "tz", "offset") && f.firstText != "" && f.all(s.isZone)
}
