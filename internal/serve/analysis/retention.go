package analysis

import (
	"fmt"

	"github.com/widerow/widerow/internal/base/problem"
)

// Retention returns a statement with a row for each cohort and each period in which some of its people had an event.
// It reads the events before the range too, so that those who came then do not pass for new.
func (e Events) Retention() (string, error) {
	grain := e.request.Grain
	distance, known := map[string]string{
		"day": "date_diff('day', first, r.start)", "week": "date_diff('day', first, r.start) // 7", "month": "date_diff('month', first, r.start)",
	}[grain]
	if !known || e.request.Steps != nil || e.request.Within != "" {
		return "", problem.Invalid.Errorf("retention takes a grain of day, week or month, and no steps or within")
	}
	var recent string
	if !e.from.IsZero() {
		recent = " WHERE time >= " + moment(e.from)
	}
	return fmt.Sprintf(`%s,
%s,
active AS (SELECT DISTINCT tenant, person, date_trunc('%s', time::date)::date AS start FROM events)
SELECT %sfirst::timestamptz AS cohort, %s AS period, count(*) AS people
FROM (SELECT tenant, person, value, date_trunc('%[3]s', time::date)::date AS first FROM entered%[6]s) entered JOIN active r ON %s
GROUP BY ALL ORDER BY ALL NULLS FIRST`, e.start(nil), e.entered("events"), grain, e.breakdown("entered"), distance, recent, samePerson), nil
}
