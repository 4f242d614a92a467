package embedded

import (
	"bytes"
	"cmp"
	"slices"
	"testing"

	"github.com/widerow/widerow/internal/storage/store"
)

// FuzzKeys checks that keys are read as they were written, and that their bytes sort as their values do.
func FuzzKeys(f *testing.F) {
	f.Add("a\x00", int64(-1), "a", int64(1))
	f.Add("\x00\x01", int64(1), "\x00\xff", int64(0))
	f.Add("", int64(-1<<63), "", int64(1<<63-1))
	columns := []store.Column{{Type: store.TextType}, {Type: store.IntType}, {Type: store.TextType}}
	f.Fuzz(func(t *testing.T, a string, m int64, b string, n int64) {
		first, second := store.Key{store.Text(a), store.Int(m), store.Text(b)}, store.Key{store.Text(b), store.Int(n), store.Text(a)}
		encoded := appendKey(nil, first...)
		if got, _ := readKey(encoded, columns); !slices.Equal(got, first) {
			t.Errorf("wrote %v, and read %v", first, got)
		}
		if got, want := bytes.Compare(encoded, appendKey(nil, second...)), cmp.Or(cmp.Compare(a, b), cmp.Compare(m, n)); got != want {
			t.Errorf("%v and %v compare as %d, want %d", first, second, got, want)
		}
	})
}
