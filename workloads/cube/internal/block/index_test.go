package block

import (
	"reflect"
	"testing"
	"testing/synctest"
	"time"

	"github.com/widerow/widerow/internal/storage/codec"
)

func TestAnIndexOfEitherFormatGivesTheBlocksOfAPrefix(t *testing.T) {
	blocks := []Extent{
		{First: []byte("a"), Last: []byte("b"), Rows: 4096, Sizes: []int{300, 1}},
		{First: []byte("c"), Last: []byte("e"), Rows: 7, Sizes: []int{20, 200}},
	}
	const first = `[{"first":"YQ==","last":"Yg==","rows":4096,"sizes":[300,1]},{"first":"Yw==","last":"ZQ==","rows":7,"sizes":[20,200]}]`
	current, err := codec.Decompress(encodeIndex(blocks))
	if err != nil {
		t.Fatal(err)
	}
	for format, value := range map[int][]byte{1: []byte(first), indexFormat: current} {
		found := map[int]Extent{}
		err := searchIndex(value, []string{"d"}, func(place int, e Extent) error {
			if len(e.Summary) == 0 {
				e.Summary = nil
			}
			found[place] = e
			return nil
		})
		if err != nil || !reflect.DeepEqual(found, map[int]Extent{1: blocks[1]}) {
			t.Errorf("format %d gave %v, %v", format, found, err)
		}
	}
}

func TestACachedIndexIsFoundOnlyForItsOwnPartAndNotForLong(t *testing.T) {
	synctest.Test(t, checkIndexCache)
}

func checkIndexCache(t *testing.T) {
	hours, days, indexes := NewTable("hours", ""), NewTable("days", ""), &IndexCache{}
	find := func(change func(*partSearch)) *partSearch {
		l := &partSearch{source: &Source{Table: hours, Run: &Run{}}, part: &Part{}}
		change(l)
		return l
	}
	same := find(func(*partSearch) {})
	indexes.put(same, []byte("index"))
	if got, _ := indexes.get(same); string(got) != "index" {
		t.Errorf("got %q", got)
	}
	if _, found := new(IndexCache).get(same); found {
		t.Error("another keyspace found it")
	}
	for other, change := range map[string]func(*partSearch){
		"table":    func(l *partSearch) { l.source.Table = days },
		"grouping": func(l *partSearch) { l.source.Grouping++ },
		"shard":    func(l *partSearch) { l.part.Shard++ },
		"part":     func(l *partSearch) { l.part.Start++ },
	} {
		if _, found := indexes.get(find(change)); found {
			t.Errorf("another %s found it", other)
		}
	}
	time.Sleep(indexCacheLife + time.Second)
	if _, found := indexes.get(same); found {
		t.Error("it has not expired")
	}
}
