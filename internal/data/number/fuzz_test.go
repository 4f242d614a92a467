package number_test

import (
	"math"
	"strconv"
	"testing"

	"github.com/widerow/widerow/internal/data/number"
)

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"0", "-1.5", "+.5e1", "18446744073709551615", "0.0000000001", "1e290", "000123.4500e-2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		n, ok := number.Parse([]byte(text))
		if want, err := strconv.ParseFloat(text, 64); ok && (err != nil || math.Abs(n.Float()-want) > math.Abs(want)*1e-14) {
			t.Errorf("got %v, want %v, %v", n.Float(), want, err)
		}
	})
}
