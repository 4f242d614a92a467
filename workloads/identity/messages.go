package identity

import (
	"encoding/binary"

	"github.com/widerow/widerow/internal/stream"
	"github.com/widerow/widerow/internal/wire"
	"github.com/widerow/widerow/internal/workload"
)

// A record of the internal topic is a format and some messages. Each is a node, and a half to store or a request to tidy.
const (
	recordFormat = 1
	recordBytes  = 256 << 10

	halfMessage, tidyMessage = 0, 1
)

// post gathers messages into records for their nodes' owners.
type post struct {
	topic   stream.Topic
	records []workload.Emitted
	// open holds, for each owner, the place of the record that is being filled.
	open  map[int32]int
	bytes int
	// message is scratch space.
	message []byte
}

func (g *graph) newPost() *post { return &post{topic: g.topic, open: map[int32]int{}} }

func (p *post) address(n node) []byte {
	return wire.AppendBytes(wire.AppendBytes(append(p.message[:0], byte(n.side)), n.tenant), n.id)
}

func (p *post) half(h half) {
	address := p.address(h.node)
	p.add(len(address), appendSighting(wire.AppendBytes(append(address, halfMessage), h.neighbor), h.sighting, 0))
}

// tidy asks for a node to be folded, which removes what is erased. Told is the node's own marker
// that its neighbours have already been told of, or zero.
func (p *post) tidy(n node, told int64) {
	address := p.address(n)
	p.add(len(address), binary.AppendVarint(append(address, tidyMessage), told))
}

func (p *post) add(addressBytes int, message []byte) {
	owner := stream.PartitionOf(message[:addressBytes], int(p.topic.Partitions))
	at, open := p.open[owner]
	if !open || len(p.records[at].Value) >= recordBytes {
		at, p.open[owner] = len(p.records), len(p.records)
		p.records = append(p.records, workload.Emitted{Topic: p.topic.Name, Partition: owner, Value: []byte{recordFormat}})
	}
	p.records[at].Value = append(p.records[at].Value, message...)
	p.message, p.bytes = message, p.bytes+len(message)
}

func readMessages(record []byte, onHalf func(half), onTidy func(n node, told int64)) error {
	r, err := wire.Open("record of edges", record, recordFormat)
	if err != nil {
		return err
	}
	for r.Len() > 0 {
		n := node{side: side(r.Uvarint() & 1), tenant: string(r.Bytes()), id: string(r.Bytes())}
		switch r.Uvarint() {
		case halfMessage:
			onHalf(half{n, string(r.Bytes()), readSighting(r, 0)})
		case tidyMessage:
			onTidy(n, r.Varint())
		default:
			r.Fail()
		}
	}
	return r.Err()
}
