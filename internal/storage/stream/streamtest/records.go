package streamtest

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/internal/base/unix"
	"github.com/widerow/widerow/internal/storage/stream"
)

// randomRecords makes the same records for the same seed. Some lack a key, a token or a value.
func randomRecords(seed uint64, count int) []stream.Record {
	random, records := rand.New(rand.NewPCG(seed, 0)), make([]stream.Record, count)
	field := func(repeats int) []byte { return bytes.Repeat(fmt.Append(nil, random.Uint32()), random.IntN(repeats)) }
	for i := range records {
		records[i] = stream.Record{Partition: random.Int32N(3), Offset: -1, Arrival: 1, Key: field(3), Value: field(100), Token: field(2)}
	}
	return records
}

func roundTrip(s suite) {
	s.ensure(3)
	began, want := unix.MillisOf(time.Now()), make([][]stream.Record, 3)
	for seed, count := range []int{0, 1, 30_000, 2, 500} {
		sent := randomRecords(uint64(seed), count)
		s.must(s.Log.Append(s.Context(), s.topic, sent))
		for i, record := range randomRecords(uint64(seed), count) {
			if record.Offset = stream.Offset(len(want[record.Partition])); sent[i].Offset != record.Offset {
				s.Fatalf("a record was given offset %d, want %d", sent[i].Offset, record.Offset)
			}
			clear(sent[i].Value)
			want[record.Partition] = append(want[record.Partition], record)
		}
	}
	for partition, from := range []int64{0, 1, 4321} {
		got, want := ReadAll(s.T, s.Log, s.topic, int32(partition), stream.Offset(from)), want[partition][from:]
		if len(got) != len(want) {
			s.Fatalf("partition %d: got %d records, want %d", partition, len(got), len(want))
		}
		for i, g := range got {
			w := want[i]
			if g.Partition != w.Partition || g.Offset != w.Offset || !bytes.Equal(g.Key, w.Key) || !bytes.Equal(g.Value, w.Value) || !bytes.Equal(g.Token, w.Token) {
				s.Fatalf("got %+v, want %+v", g, w)
			}
			if g.Arrival < began-1000 || g.Arrival > unix.MillisOf(time.Now())+1000 {
				s.Fatalf("a record sent after %d arrived at %d", began, g.Arrival)
			}
		}
	}
}

func concurrent(s suite) {
	const appenders, rounds = 8, 20
	s.ensure(1)
	var group errgroup.Group
	sent := make([][]stream.Record, appenders*rounds)
	for appender := range appenders {
		group.Go(func() (err error) {
			for i := appender * rounds; i < (appender+1)*rounds && err == nil; i++ {
				sent[i] = []stream.Record{{Value: fmt.Append(nil, i, "first")}, {Value: fmt.Append(nil, i, "second")}}
				err = s.Log.Append(s.Context(), s.topic, sent[i])
			}
			return err
		})
	}
	s.must(group.Wait())
	got := ReadAll(s.T, s.Log, s.topic, 0, 0)
	if len(got) != 2*len(sent) {
		s.Fatalf("got %d records, want %d", len(got), 2*len(sent))
	}
	for _, pair := range sent {
		if a, b := pair[0], pair[1]; a.Offset >= b.Offset || !bytes.Equal(got[a.Offset].Value, a.Value) || !bytes.Equal(got[b.Offset].Value, b.Value) {
			s.Fatalf("records %v are out of order, or not at their offsets", pair)
		}
	}
}

func waiting(s suite) {
	s.ensure(1)
	s.append(0, "before")
	reader := s.open(0, 1)
	s.eventually("an idle reader knows the end", func() bool {
		batch, err := reader.Next(s.Context(), 0)
		if err != nil || len(batch.Records) > 0 || batch.Next != 1 || batch.End != 1 && batch.End != -1 {
			s.Fatalf("an idle reader got %+v, %v", batch, err)
		}
		return batch.End == 1
	})

	brief, cancel := context.WithTimeout(s.Context(), 50*time.Millisecond)
	defer cancel()
	_, err := reader.Next(brief, time.Hour)
	s.wantError("wait past the context's end", err, context.DeadlineExceeded)

	appended := make(chan error)
	time.AfterFunc(100*time.Millisecond, func() { appended <- s.Log.Append(s.Context(), s.topic, []stream.Record{{Value: []byte("wake")}}) })
	batch, err := reader.Next(s.Context(), waitTimeout)
	s.must(<-appended)
	if err != nil || len(batch.Records) != 1 || string(batch.Records[0].Value) != "wake" || batch.Next != 2 || batch.End != 2 {
		s.Errorf("a waiting reader got %+v, %v", batch, err)
	}
}

func limits(s suite) {
	s.ensure(1)
	noise := make([]byte, stream.MaxRecordBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	largest := stream.Record{Key: noise[:10], Value: noise[10:], Token: noise[:32]}
	s.must(s.Log.Append(s.Context(), s.topic, []stream.Record{largest, {}, largest, largest}))
	s.wantError("a byte more", s.Log.Append(s.Context(), s.topic, []stream.Record{{Key: noise[:1], Value: noise}}), stream.ErrTooLarge)
	if got := ReadAll(s.T, s.Log, s.topic, 0, 0); len(got) != 4 || !bytes.Equal(got[3].Value, largest.Value) {
		s.Errorf("got %d records, want 4 that end with the largest", len(got))
	}
}

func outOfRange(s suite) {
	s.ensure(1)
	s.append(0, "a", "b")
	s.Expire(s.T, s.topic)
	s.wantBounds(stream.Bounds{Start: 2, End: 2})
	s.append(0, "c")
	for _, offset := range []int64{1, 4} {
		_, err := s.open(0, stream.Offset(offset)).Next(s.Context(), waitTimeout)
		s.wantError(fmt.Sprint("read at ", offset), err, stream.ErrOutOfRange)
	}
	if got := ReadAll(s.T, s.Log, s.topic, 0, 2); len(got) != 1 || got[0].Offset != 2 {
		s.Errorf("after the start moved: got %v", got)
	}
}
