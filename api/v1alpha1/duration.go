package v1alpha1

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Duration is a Go duration such as "90s" or "1h30m", or whole days such as "90d".
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}d|([0-9]{1,9}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$') && self.matches('[1-9]')",message="must be a duration above zero, such as 30s, 1h30m or 90d"
type Duration string

// Parse returns the length of d. An unset Duration is zero.
func (d Duration) Parse() (time.Duration, error) {
	if d == "" {
		return 0, nil
	}
	text := string(d)
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 32); err == nil && strings.HasSuffix(text, "d") {
		text = strconv.FormatUint(days*24, 10) + "h"
	}
	length, err := time.ParseDuration(text)
	if err != nil || length <= 0 {
		return 0, fmt.Errorf("%q is not a duration between zero and 290 years; write it like 30s, 1h30m or 90d", string(d))
	}
	return length, nil
}

// Delay is a Duration that may be zero.
//
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}d|([0-9]{1,9}([.][0-9]+)?(ns|us|µs|ms|s|m|h))+)$')",message="must be a duration, such as 0s, 30s, 1h30m or 90d"
type Delay string

// Parse returns the length of d. An unset Delay is zero.
func (d Delay) Parse() (time.Duration, error) {
	if length, err := time.ParseDuration(string(d)); err == nil && length == 0 || d == "0d" {
		return 0, nil
	}
	return Duration(d).Parse()
}
