package compaction

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json/v1"
)

const (
	requestTimeout      = 30 * time.Second
	maxAnswerBytes      = 1 << 20
	firstPoll, slowPoll = 50 * time.Millisecond, 10 * time.Second
	// maxSilentPolls lets a busy node miss a few polls, since the next node must not start while it still compacts.
	maxSilentPolls = 5
)

// ManagementAPI calls K8ssandra's management API on each node, over plain HTTP.
type ManagementAPI struct{ Port int }

type compactRequest struct {
	Keyspace    string   `json:"keyspace_name"`
	Tables      []string `json:"tables"`
	SplitOutput bool     `json:"split_output"`
	UserDefined bool     `json:"user_defined"`
}

func (m ManagementAPI) compact(ctx context.Context, node, keyspace string, tables []string) error {
	base := "http://" + net.JoinHostPort(node, strconv.Itoa(m.Port))
	body, err := json.Marshal(compactRequest{Keyspace: keyspace, Tables: tables})
	if err != nil {
		return err
	}
	status, id, err := call(ctx, http.MethodPost, base+"/api/v1/ops/tables/compact", body)
	if err != nil {
		return fmt.Errorf("%w; check that the management API takes plain HTTP on port %d", err, m.Port)
	} else if status != http.StatusAccepted {
		return fmt.Errorf("the management API refused the compaction with status %d: %.200q", status, id)
	}
	return await(ctx, base+"/api/v0/ops/executor/job?job_id="+url.QueryEscape(strings.TrimSpace(string(id))))
}

// await polls a job until it ends.
func await(ctx context.Context, jobURL string) error {
	for pause, silent := firstPoll, 0; ; pause = min(2*pause, slowPoll) {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pause):
		}
		status, answer, err := call(ctx, http.MethodGet, jobURL, nil)
		if err == nil && status >= http.StatusInternalServerError {
			err = fmt.Errorf("status %d: %.200q", status, answer)
		}
		if err != nil {
			if silent++; silent > maxSilentPolls {
				return fmt.Errorf("the compaction began, and the management API no longer says how it stands: %w", err)
			}
			continue
		}
		if ended, err := outcome(status, answer); ended {
			return err
		}
		silent = 0
	}
}

func outcome(status int, answer []byte) (ended bool, _ error) {
	if status == http.StatusNotFound {
		return true, errors.New("the management API has forgotten the compaction, perhaps in a restart; run the job again")
	}
	var job struct{ Status, Error string }
	if status == http.StatusOK && json.Unmarshal(answer, &job) == nil {
		switch job.Status {
		case "WAITING":
			return false, nil
		case "COMPLETED":
			return true, nil
		case "ERROR":
			return true, fmt.Errorf("the compaction failed: %.200q; see the node's log", job.Error)
		}
	}
	return true, fmt.Errorf("the management API's answer is not a job's state: status %d, %.200q", status, answer)
}

// direct uses no proxy, which could not reach a pod, and follows no redirect.
var direct = &http.Transport{DisableKeepAlives: true}

func call(ctx context.Context, method, address string, body []byte) (status int, answer []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return 0, nil, err
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	response, err := direct.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	answer, err = io.ReadAll(io.LimitReader(response.Body, maxAnswerBytes))
	return response.StatusCode, answer, err
}
