package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/progress"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tool"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	// maxItems is how far a cursor is followed, and so bounds memory and XC's load.
	maxItems = 10_000
	// maxWaits is how often one page waits for a quota to refill.
	maxWaits = 3
)

// A page is a tool's result, with the members that joining pages changes.
type page struct {
	Rest       jsontext.Value   `json:",embed"` //nolint:staticcheck // an option of this JSON library
	Caveats    []string         `json:"caveats,omitzero"`
	Incomplete []service.Gap    `json:"incomplete,omitzero"`
	NextCursor string           `json:"next_cursor,omitzero"`
	Items      []jsontext.Value `json:"items,omitzero"`
}

// A result is a JSON object.
type result []byte

func (r result) print(out io.Writer) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, r, "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "%s\n", &indented)
	return err
}

// wholeResult calls a tool and follows its cursor. Only a log search still gives one
// when asked for the whole, and each of its pages is a call: audited, and charged to the quota.
func wholeResult(ctx context.Context, s session, t tool.Tool, args arguments) (result, error) {
	if properties := t.Schema().Properties; properties["cursor"] == nil || properties["limit"] == nil {
		return s.call(ctx, t, args)
	}
	limit := maxItems
	pageSize := min(s.Config().Limits.MaxEvents, s.Config().Limits.MaxItems)
	_, limited := args["limit"]
	if limited {
		n, err := strconv.Atoi(strings.TrimSpace(fmt.Sprint(args["limit"])))
		if err != nil || n < 1 || n > maxItems {
			return nil, fault.Invalid("limit must be from 1 to %d", maxItems).Then("pass next_cursor as cursor for more")
		}
		limit = n
		args["limit"] = min(n, pageSize)
	}
	first, err := s.call(ctx, t, args)
	var whole page
	if err != nil || jsonv2.Unmarshal(first, &whole) != nil || whole.NextCursor == "" {
		return first, err
	}
	pageRead := progress.Start(ctx, "reading pages", 0)
	quiet := progress.Listen(ctx, func(progress.Update) {}) // each call would count from 0 again
	for whole.NextCursor != "" && len(whole.Items) < limit {
		args["cursor"] = whole.NextCursor
		args["limit"] = min(limit-len(whole.Items), pageSize)
		pageRead()
		next, err := s.nextPage(quiet, t, args)
		if err != nil {
			return nil, err
		}
		whole.Items = append(whole.Items, next.Items...)
		whole.NextCursor = next.NextCursor
		whole.Caveats = union(whole.Caveats, next.Caveats)
		whole.Incomplete = union(whole.Incomplete, next.Incomplete)
	}
	if whole.NextCursor != "" && !limited {
		gap := service.Gap{What: fmt.Sprintf("the items after the first %d", maxItems), Reason: "pass next_cursor as cursor, or narrow the search"}
		whole.Incomplete = append(whole.Incomplete, gap)
		_, _ = fmt.Fprintf(s.stderr, "Left out: %s; %s.\n", gap.What, gap.Reason)
	}
	return jsonv2.Marshal(whole)
}

func union[T comparable](have, more []T) []T {
	for _, item := range more {
		if !slices.Contains(have, item) {
			have = append(have, item)
		}
	}
	return have
}

func (s session) call(ctx context.Context, t tool.Tool, args arguments) (result, error) {
	answer, err := s.Call(ctx, service.Request{Caller: s.Local(), Tool: t.Name, Arguments: object.Encode(args), Whole: true, Client: "command line"})
	return result(answer.JSON), err
}

// nextPage waits for a quota, since giving up would waste the pages that were read.
func (s session) nextPage(ctx context.Context, t tool.Tool, args arguments) (next page, _ error) {
	for waits := 0; ; waits++ {
		text, err := s.call(ctx, t, args)
		if err == nil {
			err = jsonv2.Unmarshal(text, &next)
			return next, err
		}
		failure, ok := errors.AsType[*service.Failure](err)
		overQuota := fault.Is(err, fault.RateLimited) || fault.Is(err, fault.UpstreamRateLimited)
		if !ok || !overQuota || waits == maxWaits {
			return next, err
		}
		_, _ = fmt.Fprintf(s.stderr, "Waiting %s for the quota.\n", failure.RetryAfter())
		select {
		case <-ctx.Done():
			return next, err
		case <-time.After(failure.RetryAfter()):
		}
	}
}
