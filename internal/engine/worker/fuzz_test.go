package worker

import (
	"reflect"
	"testing"
)

// FuzzOutbox checks that whatever is read from a row is read again once it has been written.
func FuzzOutbox(f *testing.F) {
	f.Add([]byte("\x01\x05topic\x03\x01k\x02{}"))
	f.Add([]byte("\x01\x01t\xff\xff\xff\xff\x0f\x00\x00\x01t\x00\x00\x7f"))
	f.Add([]byte("\x02"))
	f.Fuzz(func(t *testing.T, value []byte) {
		emitted, err := readOutboxRow(nil, value)
		if err != nil {
			return
		}
		again := emitted[:0:0]
		for _, row := range new(writer).fillOutbox(1, emitted).Rows {
			if again, err = readOutboxRow(again, row.Value); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(again, emitted) {
			t.Errorf("wrote %v, and read %v", emitted, again)
		}
	})
}
