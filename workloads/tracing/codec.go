package tracing

import (
	"encoding/binary"

	"github.com/widerow/widerow/internal/storage/codec"
)

// The flags share a byte with the kind.
const (
	kindMask   = 7
	debugFlag  = 8
	sharedFlag = 16
)

// append encodes all of a span but its trace's id.
func (s *span) append(dst []byte) []byte {
	flags := byte(s.Kind)
	if s.Debug {
		flags |= debugFlag
	}
	if s.Shared {
		flags |= sharedFlag
	}
	dst = append(append(append(dst, flags), s.ID[:]...), s.ParentID[:]...)
	dst = codec.AppendVarint(codec.AppendVarint(codec.AppendBytes(dst, s.Name), s.Timestamp), s.Duration)
	for _, e := range [...]*endpoint{&s.Local, &s.Remote} {
		dst = codec.AppendVarint(codec.AppendBytes(codec.AppendBytes(codec.AppendBytes(dst, e.Service), e.IPv4), e.IPv6), e.Port)
	}
	dst = binary.AppendUvarint(dst, uint64(len(s.Annotations)))
	for _, a := range s.Annotations {
		dst = codec.AppendBytes(codec.AppendVarint(dst, a.Timestamp-s.Timestamp), a.Value)
	}
	for _, t := range s.Tags {
		dst = codec.AppendBytes(codec.AppendBytes(dst, t.key), t.value)
	}
	return dst
}

// decodeSpan reads what append wrote. The span's texts share one copy of it.
func decodeSpan(id traceID, encoded []byte) (span, error) {
	in, copied := codec.NewReader(encoded), string(encoded)
	text := func() string {
		length := len(in.Bytes())
		end := len(copied) - in.Len()
		return copied[end-length : end]
	}
	flags := in.Uvarint()
	s := span{TraceID: id, Kind: kind(flags & kindMask), Debug: flags&debugFlag != 0, Shared: flags&sharedFlag != 0}
	copy(s.ID[:], in.Take(8))
	copy(s.ParentID[:], in.Take(8))
	s.Name, s.Timestamp, s.Duration = text(), whole(in.Varint()), whole(in.Varint())
	for _, e := range [...]*endpoint{&s.Local, &s.Remote} {
		*e = endpoint{Service: text(), IPv4: text(), IPv6: text(), Port: whole(in.Varint())}
	}
	for left := in.Uvarint(); left > 0 && in.Err() == nil; left-- {
		s.Annotations = append(s.Annotations, annotation{Timestamp: s.Timestamp + whole(in.Varint()), Value: text()})
	}
	for in.Len() > 0 {
		s.Tags = append(s.Tags, tag{key: text(), value: text()})
	}
	if s.Kind > consumer {
		in.Fail()
	}
	return s, in.Err()
}

// A record of the topic is the format, a tenant, and then spans, each after its trace's id.
func newRecord(tenant string) []byte { return codec.AppendBytes([]byte{format}, tenant) }

func appendToRecord(record []byte, id traceID, encoded []byte) []byte {
	return codec.AppendBytes(append(record, id[:]...), encoded)
}

func readRecord(record []byte, yield func(trace ref, encoded []byte)) error {
	in, err := codec.Open("record of spans", record, format)
	if err != nil {
		return err
	}
	for trace := (ref{tenant: string(in.Bytes())}); in.Len() > 0; {
		copy(trace.id[:], in.Take(16))
		if encoded := in.Bytes(); in.Err() == nil {
			yield(trace, encoded)
		}
	}
	return in.Err()
}
