package number_test

import (
	"errors"
	"testing"

	"github.com/widerow/widerow/internal/data/number"
)

func TestNumbersAsPeopleWriteThem(t *testing.T) {
	// The readings with no separator, with a point and with a comma.
	for text, want := range map[string][3]string{
		"1234": {"1234", "1234", "1234"}, "1e3": {"1000", "1000", "1000"}, "1.5": {"1.5", "1.5", "no"}, "19,90": {"ambiguous", "no", "19.9"},
		"1.200": {"1.2", "1.2", "1200"}, "1,200": {"ambiguous", "1200", "1.2"}, "0,125": {"ambiguous", "no", "0.125"},
		"6,795.00": {"6795", "6795", "no"}, "1.234,50": {"ambiguous", "no", "1234.5"}, "1.234.567": {"ambiguous", "no", "1234567"},
		"12,34,567.5": {"1234567.5", "1234567.5", "no"}, "1\u00a0200": {"1200", "1200", "1200"}, "1'200.5": {"1200.5", "1200.5", "no"},
		"($1,299.00)": {"-1299", "-1299", "no"}, "-$5": {"-5", "-5", "-5"}, "$-5": {"-5", "-5", "-5"}, "−5,5 €": {"ambiguous", "no", "-5.5"},
		"5,00-": {"ambiguous", "no", "-5"}, "$ -": {"0", "0", "0"}, "-": {"no", "no", "no"}, "-5-": {"no", "no", "no"},
		"１２": {"12", "12", "12"}, "1,2,3": {"no", "no", "no"}, "12 kg": {"no", "no", "no"}, "--5": {"no", "no", "no"}, "$": {"no", "no", "no"}, "13.03.2024": {"no", "no", "no"},
	} {
		for i, separator := range []number.Separator{"", ".", ","} {
			n, err := separator.Read([]byte(text))
			got := string(n.AppendJSON(nil))
			if errors.Is(err, number.ErrAmbiguous) {
				got = "ambiguous"
			} else if err != nil {
				got = "no"
			}
			if got != want[i] {
				t.Errorf("%s with %q is %s, want %s", text, separator, got, want[i])
			}
		}
	}
}
