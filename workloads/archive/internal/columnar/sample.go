package columnar

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/data/event"
)

const (
	// A file of fewer rows than minShreddedRows keeps its events whole, since columns would cost more than they save.
	minShreddedRows = 400
	// Members get columns if they are in at least two of sampledRows events, the commonest first.
	sampledRows  = 1024
	maxMembers   = 200
	maxNameBytes = 128
	// A sample follows at most maxCandidates names, however many its events have.
	maxCandidates = 10_000
)

// candidate is a name in a sample, with its strings without escapes, and its other values.
type candidate struct {
	name       string
	text, json profile
}

func (c *candidate) count() int { return len(c.text.hashes) + len(c.json.hashes) }

// profile tells what the values of a column are like.
type profile struct {
	hashes []uint64
	// shared sums the bytes that each value's start has in common with the last.
	shared int
	last   []byte
}

// sample picks the members that get columns, in the order that events have them.
func (r Run) sample() (chosen []*candidate) {
	if len(r.rows) < minShreddedRows {
		return nil
	}
	var splitter event.Splitter
	byName, folded := map[string]*candidate{}, map[string]bool{}
	count := min(sampledRows, len(r.rows))
	for i := range count {
		raw := r.value(spread(i, count, len(r.rows)))
		members, _ := splitter.Split(raw)
		for _, m := range members {
			name := nameOf(raw, m)
			c := byName[string(name)]
			// Of names that differ only in case, only the first can have columns, as SQL could not tell them apart.
			if c == nil && len(chosen) < maxCandidates && fitsColumn(name) && !folded[strings.ToLower(string(name))] {
				c = &candidate{name: string(name)}
				byName[c.name], folded[strings.ToLower(c.name)], chosen = c, true, append(chosen, c)
			}
			if c != nil && m.Plain {
				c.text.add(raw[m.ValueStart+1 : m.ValueEnd-1])
			} else if c != nil {
				c.json.add(raw[m.ValueStart:m.ValueEnd])
			}
		}
	}
	commonest := slices.SortedStableFunc(slices.Values(chosen), func(a, b *candidate) int { return cmp.Compare(b.count(), a.count()) })
	commonest = commonest[:min(len(commonest), maxMembers)]
	return slices.DeleteFunc(chosen, func(c *candidate) bool { return c.count() < 2 || !slices.Contains(commonest, c) })
}

// spread gives the i-th of some places among a count. They are unevenly apart, so that they miss nothing that comes in turns.
func spread(i, places, count int) int {
	from, to := i*count/places, (i+1)*count/places
	return from + int(uint32(i)*2654435761>>8)%(to-from)
}

// nameOf unescapes a member's name. Half a surrogate pair becomes U+FFFD, which is all that the ignored error reports.
func nameOf(raw []byte, m event.Member) []byte {
	quoted := raw[m.NameStart:m.NameEnd]
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1]
	}
	name, _ := jsontext.AppendUnquote(nil, quoted)
	return name
}

// fitsColumn admits the names that can be spelled without escapes.
func fitsColumn(name []byte) bool {
	return len(name) > 0 && len(name) <= maxNameBytes &&
		!bytes.ContainsFunc(name, func(r rune) bool { return r < ' ' || r == '"' || r == '\\' || r == utf8.RuneError })
}

func (p *profile) add(value []byte) {
	for i := 0; i < len(value) && i < len(p.last) && value[i] == p.last[i]; i++ {
		p.shared++
	}
	p.hashes, p.last = append(p.hashes, xxh3.Hash(value)), value
}

// encoding picks a dictionary where values repeat, and otherwise leaves out what each shares with the one before, if that is much.
func (p *profile) encoding() encoding.Encoding {
	count := len(p.hashes)
	switch distinct := len(slices.Compact(slices.Sorted(slices.Values(p.hashes)))); {
	case distinct <= count*9/10:
		return &parquet.RLEDictionary
	case p.shared >= 2*(count-1):
		return &parquet.DeltaByteArray
	}
	return &parquet.DeltaLengthByteArray
}
