//go:build chaos

package chaos

import (
	"fmt"
	"strings"
	"testing"
	"time"
)

// report is a query of a cube or a series. All its metrics only grow, so an answer on the way is at most the oracle's.
type report struct {
	path   string
	expect func(*oracle) figures
	// provisional is for one where that does not hold, as a late fragment moves credit from one campaign to another.
	provisional bool
}

var reports = func() (all []report) {
	stockholm, _ := time.LoadLocation("Europe/Stockholm")
	hour := func(at time.Time) time.Time { return at.Truncate(time.Hour) }
	day := func(at time.Time) time.Time {
		year, month, day := at.In(stockholm).Date()
		return time.Date(year, month, day, 0, 0, 0, 0, stockholm)
	}
	for _, site := range sites {
		views := func(path string, bucket func(time.Time) time.Time, slice func(view) string) {
			all = append(all, report{path + "&limit=1000000&tenant=" + site, func(o *oracle) figures {
				want := figures{}
				for _, v := range o.views {
					if key := fmt.Sprint(bucket(v.Timestamp).Unix(), " ", slice(v)); v.Site == site {
						if want[key+" pageViews"]++; strings.Contains(path, "engagedSeconds") && v.engaged > 0 {
							want[key+" engagedSeconds"] += v.engaged
						}
					}
				}
				return want
			}, false})
		}
		category := func(v view) string { return v.Category }
		views("/v1/cubes/audience/query?by=url&grain=hour&metrics=pageViews", hour, func(v view) string { return v.URL })
		views("/v1/cubes/audience/query?by=category&grain=day&metrics=pageViews,engagedSeconds", day, category)
		views("/v1/series/traffic/query?by=category&grain=1m&metrics=pageViews", func(at time.Time) time.Time { return at.Truncate(time.Minute) }, category)
		views("/v1/series/traffic/query?by=category&grain=1h&metrics=pageViews", hour, category)
	}
	for _, by := range []string{"model", "model,campaign"} {
		all = append(all, report{"/v1/cubes/revenue/query?grain=hour&limit=1000000&by=" + by, func(o *oracle) figures {
			want := figures{}
			for _, c := range o.credits {
				key := fmt.Sprint(hour(c.Timestamp).Unix(), " ", c.model)
				if by != "model" {
					key += c.campaign
				}
				want[key+" conversions"] += c.share
				want[key+" revenue"] += c.share * float64(c.Revenue)
			}
			return want
		}, by != "model"})
	}
	return all
}()

func (r report) ask(t *testing.T) (figures, error) {
	answer, err := fetch[struct {
		Rows []struct {
			Time                                            time.Time
			URL, Category, Model, Campaign                  string
			PageViews, EngagedSeconds, Conversions, Revenue float64
		}
	}](t, r.path)
	got := figures{}
	for _, row := range answer.Rows {
		for metric, figure := range (figures{"pageViews": row.PageViews, "engagedSeconds": row.EngagedSeconds, "conversions": row.Conversions, "revenue": row.Revenue}) {
			if figure != 0 {
				got[fmt.Sprint(row.Time.Unix(), " ", row.URL+row.Category+row.Model+row.Campaign, " ", metric)] += figure
			}
		}
	}
	return got, err
}
