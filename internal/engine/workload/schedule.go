package workload

import (
	"strings"

	"github.com/robfig/cron/v3"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// CheckSchedule checks a job's schedule that is at path in a spec. A mistake is a *field.Error.
func CheckSchedule(schedule string, path *field.Path) error {
	if _, err := cron.ParseStandard(schedule); err != nil || strings.Contains(schedule, "TZ=") {
		return field.Invalid(path, schedule, `must be a cron schedule in UTC, such as "*/5 * * * *" or "@hourly"`)
	}
	return nil
}
