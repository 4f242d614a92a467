package spool

import (
	"math/rand/v2"
	"os"
	"slices"
	"testing"
)

func TestItemsComeBackSortedWhateverTheMemory(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	for _, memory := range []int{1, 1000, 100_000, DefaultMemory} {
		random, s := rand.New(rand.NewPCG(uint64(memory), 1)), New(memory)
		var wanted, got []string
		for range min(200+memory, 5000) {
			item := make([]byte, random.IntN(12)+random.IntN(500)/499*100_000)
			for i := range item {
				item[i] = byte(random.IntN(2))
			}
			wanted = append(wanted, string(item))
			if err := s.Add(item); err != nil {
				t.Fatal(err)
			}
		}
		err := s.Each(t.Context(), func(item []byte) error { got = append(got, string(item)); return nil })
		s.Close()
		if slices.Sort(wanted); err != nil || !slices.Equal(got, wanted) {
			t.Errorf("with %d bytes: %d items of %d, %v", memory, len(got), len(wanted), err)
		}
	}
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Errorf("%d files are left", len(left))
	}
}
