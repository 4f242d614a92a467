package kafka

import (
	"encoding/binary"
	"hash/crc32"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// FuzzRecords frames any bytes as a record batch with a good checksum, as a producer can.
func FuzzRecords(f *testing.F) {
	f.Add([]byte("\x10\x00\x00\x00\x01\x04{}\x00"), int16(0))
	f.Add([]byte("\x09\x20\x10\x00\x00\x00\x01\x04{}\x00"), int16(2))
	f.Fuzz(func(t *testing.T, records []byte, attributes int16) {
		raw := (&kmsg.RecordBatch{Magic: 2, Attributes: attributes, NumRecords: 1, Records: records}).AppendTo(nil)
		binary.BigEndian.PutUint32(raw[lengthAt:], uint32(len(raw)-lengthEnd))
		binary.BigEndian.PutUint32(raw[checkedFrom-4:], crc32.Checksum(raw[checkedFrom:], castagnoli))
		d := newDecoder(0, 0)
		d.load(&kmsg.FetchResponseTopicPartition{RecordBatches: raw})
		for last := int64(-1); !d.drained(); {
			decoded, err := d.next()
			if err != nil {
				return
			}
			for _, record := range decoded {
				if int64(record.Offset) <= last {
					t.Fatalf("offset %d follows %d", record.Offset, last)
				}
				last = int64(record.Offset)
			}
		}
	})
}
