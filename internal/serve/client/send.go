package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"golang.org/x/text/encoding"

	"github.com/widerow/widerow/internal/ingest/files"
	"github.com/widerow/widerow/internal/serve/protocol"
)

// startTimeout is for a server that was started a moment ago. A wrong address should fail soon.
const startTimeout = 3 * time.Second

// StandardInput is what messages call the input of SendPipe.
const StandardInput = "standard input"

// SendOptions say how files are sent.
type SendOptions struct {
	Stream string
	// Format, if Unknown, follows from each file's extension, or else its content.
	Format files.Format
	// Encoding is that of the files. Nil is UTF-8.
	Encoding encoding.Encoding
	// Again sends a file whole, whatever was sent of it before.
	Again bool
	// RetryFor is how long an outage may last.
	RetryFor time.Duration
	// Receipts is the folder that records what has been acknowledged. Without one nothing is recorded.
	Receipts string
	// OnReject and OnProgress, if set, are called from the goroutine of Send, in the order of the file.
	// A place is such as "line 7" or "row 7".
	OnReject   func(place, reason string)
	OnProgress func(Tally)
}

// Tally is what has become of a file, or of what was last appended to it, over all the runs that sent that.
type Tally struct {
	Accepted, Rejected int
	// Read and Size are in bytes. Size is zero for a pipe.
	Read, Size int64
	// AlreadySent says that an earlier run sent it whole, and this one sent nothing.
	AlreadySent bool
}

// Sender sends files to one stream.
type Sender struct {
	*Client
	SendOptions
	info        protocol.StreamInfo
	dedupWindow time.Duration
	// latest is a place in the stream from before anything that is yet to be sent.
	latest position
	// batch has the parameters of the replacement that is being sent, if one is.
	batch url.Values
}

// NewSender asks the server about the stream.
func (c *Client) NewSender(ctx context.Context, options SendOptions) (*Sender, error) {
	s, began := &Sender{Client: c, SendOptions: options}, time.Now()
	var failure error
	err := c.retry(ctx, options.RetryFor, func() error {
		s.info, failure = c.describe(ctx, options.Stream)
		if errors.Is(failure, errUnreachable) && time.Since(began) > startTimeout {
			return nil
		}
		return failure
	})
	if err = cmp.Or(err, failure); err != nil {
		return nil, err
	}
	if s.info.Spec.Suspend {
		return nil, fmt.Errorf("stream/%s is suspended, and takes no events until its spec.suspend is false", s.info.Name)
	}
	s.latest = position{Cursor: s.info.Cursor, Time: time.Now()}
	s.dedupWindow, err = s.info.Spec.DedupWindow.Parse()
	return s, err
}

// SendFile sends what the stream has not acknowledged of a file.
func (s *Sender) SendFile(ctx context.Context, name string) (Tally, error) {
	file, err := os.Open(name)
	if err != nil {
		return Tally{}, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return Tally{}, err
	}
	options := s.readOptions(name)
	if !info.Mode().IsRegular() || name == os.Stdin.Name() {
		return s.transfer(ctx, &upload{name: name, source: file, isPipe: true, options: options, receipt: pipeReceipt()})
	}
	path, err := filepath.Abs(name)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		return Tally{}, err
	}
	f := regularFile{File: file, info: info, path: path, options: options}
	r, err := s.resume(f)
	if err != nil {
		return Tally{}, err
	}
	if err := s.noteLatest(f, r); err != nil {
		return Tally{}, err
	}
	if r.Whole {
		return Tally{Accepted: r.Accepted, Rejected: r.Rejected, AlreadySent: true}, nil
	}
	return s.transfer(ctx, &upload{name: name, source: f.fromStart(), size: info.Size(), options: options, receipt: r})
}

// SendPipe sends events as they come. They are always new.
func (s *Sender) SendPipe(ctx context.Context, source io.Reader) (Tally, error) {
	return s.transfer(ctx, &upload{name: StandardInput, source: source, isPipe: true, options: s.readOptions(""), receipt: pipeReceipt()})
}

// pipeReceipt is for input that cannot be read twice, so is always new.
func pipeReceipt() *receipt { return &receipt{addition: addition{Key: rand.Text()}} }

// readOptions takes a file's name, if it has one.
func (s *Sender) readOptions(name string) files.Options {
	return files.Options{Format: cmp.Or(s.Format, files.FormatOf(name)), Encoding: s.Encoding, Columns: s.Columns(), Path: name}
}

// Columns is what the stream and its workloads expect of a table.
func (s *Sender) Columns() files.Columns {
	return files.NewColumns(s.info.Spec, s.info.Fields, s.info.Numbers)
}

// Check reads a file's header or its footer, and returns what would keep it from being sent. It leaves a pipe unread.
func (s *Sender) Check(name string) error {
	if info, err := os.Stat(name); err != nil || !info.Mode().IsRegular() || name == os.Stdin.Name() {
		return err
	}
	file, err := os.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = files.Open(file, s.readOptions(name))
	return err
}

// upload is one input on its way.
type upload struct {
	name    string
	source  io.Reader
	isPipe  bool
	size    int64
	options files.Options
	receipt *receipt
	read    atomic.Int64
	// progress is that of the latest batch to be acknowledged.
	progress float64
}

// input counts what is read in order. Parquet is read from all over a regular file.
func (u *upload) input() io.Reader {
	if section, isRegular := u.source.(*io.SectionReader); isRegular {
		return regularUpload{section, u}
	}
	return u
}

type regularUpload struct {
	*io.SectionReader
	upload *upload
}

func (r regularUpload) Read(buffer []byte) (int, error) { return r.upload.Read(buffer) }

func (u *upload) Read(buffer []byte) (int, error) {
	n, err := u.source.Read(buffer)
	u.read.Add(int64(n))
	return n, err
}

func (u *upload) tally() Tally {
	read := u.read.Load()
	if u.progress > 0 {
		read = int64(u.progress * float64(u.size))
	}
	return Tally{Accepted: u.receipt.Accepted, Rejected: u.receipt.Rejected, Read: read, Size: u.size}
}
