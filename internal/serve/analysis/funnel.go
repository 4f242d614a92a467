package analysis

import (
	"fmt"
	"strings"

	"github.com/widerow/widerow/api/v1alpha1"
	"github.com/widerow/widerow/internal/base/problem"
)

const maxSteps = 32

// Funnel returns a statement with a row for each step. It carries along each person's events the latest start from which they have
// come so far, so its cost does not depend on how many events one person has.
func (e Events) Funnel() (string, error) {
	steps := e.request.Steps
	if len(steps) < 2 || len(steps) > maxSteps || e.request.Grain != "" {
		return "", problem.Invalid.Errorf("a funnel has 2 to %d steps and no grain; give each step as a condition, such as type = 'view'", maxSteps)
	}
	within, err := v1alpha1.Duration(e.request.Within).Parse()
	if err != nil || within == 0 {
		return "", problem.Invalid.Errorf("within is %.40q; say how long after the first step the others may come, like 30m or 7d", e.request.Within)
	}
	var bits, enclosed []string
	for i, step := range steps {
		bits, enclosed = append(bits, fmt.Sprintf("CASE WHEN %s THEN %d ELSE 0 END", enclose(step), 1<<i)), append(enclosed, enclose(step))
	}
	conditions := []string{"(" + strings.Join(enclosed, " OR ") + ")"}
	if !e.from.IsZero() {
		conditions = append(conditions, "time >= "+moment(e.from))
	}
	tables := []string{
		e.start(conditions, [2]string{"steps", "0::bigint + " + strings.Join(bits, " + ")}), e.entered("events WHERE steps & 1 <> 0"),
		"step1 AS (SELECT tenant, person, epoch_us(time) AS at_us, steps, CASE WHEN steps & 1 <> 0 THEN at_us END AS start FROM events WHERE person IS NOT NULL)",
	}
	reached := []string{"SELECT value, 1 AS step, 0 AS took FROM entered"}
	for i := 1; i < len(steps); i++ {
		tables = append(tables, fmt.Sprintf(`step%d AS (
  SELECT tenant, person, at_us, steps, CASE WHEN steps & %d <> 0 THEN max(earlier.start) OVER (
    PARTITION BY person, tenant ORDER BY at_us, steps, earlier.start NULLS FIRST ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) END AS start
  FROM step%d earlier WHERE at_us - earlier.start <= %d OR steps >= %[2]d
)`, i+1, 1<<i, i, within.Microseconds()))
		reached = append(reached, fmt.Sprintf(`SELECT value, %d, took FROM entered JOIN (
    SELECT tenant, person, min((at_us, at_us - start))[2] AS took FROM step%[1]d WHERE at_us - start <= %d GROUP BY ALL) r ON %s`, i+1, within.Microseconds(), samePerson))
	}
	values := "SELECT DISTINCT value FROM entered"
	if e.by == "" {
		values = "SELECT NULL AS value"
	}
	return strings.Join(append(tables, "reached AS (\n  "+strings.Join(reached, "\n  UNION ALL ")+"\n)"), ",\n") + fmt.Sprintf(`
SELECT %ss.step, count(r.step) AS people, median(r.took) / 1e6 AS "medianSeconds"
FROM (%s) v CROSS JOIN generate_series(1, %d) s(step) LEFT JOIN reached r ON r.step = s.step AND r.value IS NOT DISTINCT FROM v.value
GROUP BY v.value, s.step ORDER BY v.value NULLS FIRST, s.step`, e.breakdown("v"), values, len(steps)), nil
}
