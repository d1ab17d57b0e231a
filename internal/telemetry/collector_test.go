package telemetry

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// replies answer in turn, and the last one ever after. Status 0 is a lost connection.
type replies struct {
	statuses []int
	body     string
	asked    int
}

func (r *replies) RoundTrip(*http.Request) (*http.Response, error) {
	status := r.statuses[min(r.asked, len(r.statuses)-1)]
	if r.asked++; status == 0 {
		return nil, io.ErrUnexpectedEOF
	}
	return &http.Response{
		StatusCode: status, Status: http.StatusText(status), Body: io.NopCloser(strings.NewReader(r.body)),
		Header: http.Header{"Content-Type": {protobuf}, "Retry-After": {"20"}},
	}, nil
}

func TestABatchIsSentAgainOnlyWhileThatMayHelp(t *testing.T) {
	for name, c := range map[string]struct {
		replies
		asked int
		want  string
	}{
		"taken whole":       {replies{statuses: []int{200}, body: "\x0a\x00"}, 1, ""},
		"taken in part":     {replies{statuses: []int{200}, body: "\x0a\x07\x08\x03\x12\x03old"}, 1, `rejected 3 spans: "old"`},
		"refused":           {replies{statuses: []int{401}}, 1, "Unauthorized"},
		"away, then busy":   {replies{statuses: []int{0, 503, 200}}, 3, ""},
		"busy till the end": {replies{statuses: []int{429}}, 2, "Too Many Requests"},
	} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			err := (&collector{url: "http://127.0.0.1/v1/traces", transport: &c.replies}).UploadTraces(ctx, nil)
			if c.replies.asked != c.asked || (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("%s: %v after %d requests", name, err, c.replies.asked)
			}
		})
	}
}
