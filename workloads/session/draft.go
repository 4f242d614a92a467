package session

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math"
	"strconv"

	"github.com/zeebo/xxh3"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/data/event"
	"github.com/widerow/widerow/internal/data/number"
	"github.com/widerow/widerow/internal/storage/codec"
)

// reason is a value of closedBy.
type reason string

const (
	stillOpen      reason = ""
	byInactivity   reason = "inactivityGap"
	byMaxDuration  reason = "maxDuration"
	byMaxFragments reason = "maxFragments"
	byCloseWhen    reason = "closeWhen"
	bySize         reason = "size"
)

// A session that has reached maxSessionBytes closes. With the fragment that took it there, it still fits an event.
const maxSessionBytes, maxFragmentBytes = 512 << 10, 128 << 10

// extent is what the rules for closing look at.
type extent struct {
	start, end unix.Nanos
	fragments  uint64
	closes     bool
	bytes      int
}

func (e *extent) grow(p *part) {
	if e.fragments == 0 {
		e.start, e.end = p.start, p.end
	}
	e.start, e.end, e.fragments, e.closes = min(e.start, p.start), max(e.end, p.end), e.fragments+p.fragments, p.closes
}

// deadline returns the latest time that a further fragment of the session can have, and what ends it there.
func (a *Assembler) deadline(e extent) (unix.Nanos, reason) {
	switch idle, longest := e.end.Add(a.gap), e.start.Add(a.maxDuration); {
	case e.fragments == 0:
		return math.MaxInt64, stillOpen
	case e.closes:
		return math.MinInt64, byCloseWhen
	case e.fragments >= a.maxFragments:
		return math.MinInt64, byMaxFragments
	case e.bytes >= maxSessionBytes:
		return math.MinInt64, bySize
	case idle <= longest:
		return idle, byInactivity
	default:
		return longest, byMaxDuration
	}
}

// closesAt is the earliest deadline that a session with these fragments can have, whatever others it has.
func (a *Assembler) closesAt(e extent) unix.Nanos {
	deadline, _ := a.deadline(e)
	return max(deadline, e.end)
}

// rules spells what deadlines follow from.
func (a *Assembler) rules() string { return fmt.Sprint(a.gap, a.maxDuration, a.maxFragments) }

// draft is the session that is being joined.
type draft struct {
	extent
	ordinal uint64
	values  *object
	states  codec.Reader
}

func (d *draft) add(p *part) error {
	if p.head {
		d.ordinal = p.ordinal
	}
	d.grow(p)
	d.states = *codec.NewReader(p.states)
	d.bytes += d.values.merge(&d.states, p.end)
	return d.states.Err()
}

func (d *draft) reset(ordinal uint64) {
	d.extent, d.ordinal = extent{}, ordinal
	d.values.reset()
}

func (d *draft) appendHead(dst []byte) []byte {
	head := part{head: true, closes: d.closes, start: d.start, end: d.end, fragments: d.fragments, ordinal: d.ordinal}
	dst, start := head.appendHeader(dst)
	return closeFrame(d.values.appendStored(dst, d.end), start)
}

// id is the same wherever the assembler of that name finds this session of this key.
func (d *draft) id(assembler, key string) (id [32]byte) {
	identity := codec.AppendBytes(codec.AppendBytes(make([]byte, 0, 256), assembler), key)
	hash := xxh3.Hash128(binary.AppendUvarint(codec.AppendVarint(identity, d.start), d.ordinal)).Bytes()
	hex.Encode(id[:], hash[:])
	return id
}

func (d *draft) appendJSON(dst, id []byte, key string, closedBy reason) []byte {
	tenant, name := splitKey(key)
	dst = event.AppendTime(append(append(append(dst, `{"id":"`...), id...), `","timestamp":`...), d.start)
	if len(tenant) > 0 {
		dst = event.AppendQuoted(append(dst, `,"tenant":`...), tenant)
	}
	dst = event.AppendTime(append(event.AppendQuoted(append(dst, `,"key":`...), name), `,"end":`...), d.end)
	dst = number.Billionths(int64(d.end - d.start)).AppendJSON(append(dst, `,"durationSeconds":`...))
	dst = strconv.AppendUint(append(dst, `,"fragments":`...), d.fragments, 10)
	return d.values.appendJSON(append(append(append(dst, `,"closedBy":"`...), closedBy...), '"'))
}

// appendKey appends what a session's fragments share: the tenant, if tenants are kept apart, and the stream's key.
func appendKey(dst, tenant, name []byte) []byte {
	return append(codec.AppendBytes(dst, tenant), name...)
}

func splitKey(key string) (tenant, name []byte) {
	r := codec.NewReader([]byte(key))
	return r.Bytes(), r.Take(uint64(r.Len()))
}
