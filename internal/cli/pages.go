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
	// maxItems is the most items that one command reads. It bounds memory and the load on XC.
	maxItems = 10_000
	// maxWaits is how many times the read of one page waits for a quota to refill.
	maxWaits = 3
)

// A page is one page of a tool's result. Its named fields are those that change when pages
// are joined, and Rest holds all the others.
type page struct {
	Rest       jsontext.Value   `json:",embed"` //nolint:staticcheck // an option of this JSON library
	Caveats    []string         `json:"caveats,omitzero"`
	Incomplete []service.Gap    `json:"incomplete,omitzero"`
	NextCursor string           `json:"next_cursor,omitzero"`
	Items      []jsontext.Value `json:"items,omitzero"`
}

// A result is a tool's result, as the text of a JSON object.
type result []byte

func (r result) print(out io.Writer) error {
	var indented bytes.Buffer
	if err := json.Indent(&indented, r, "", "  "); err != nil {
		return err
	}
	_, err := fmt.Fprintf(out, "%s\n", &indented)
	return err
}

// wholeResult calls a tool, and joins the pages of its result. The command line asks for whole
// results, so only a log search has several pages. Each is audited and charged to the quota.
func wholeResult(ctx context.Context, s session, t tool.Tool, args arguments) (result, error) {
	properties := t.Schema().Properties
	if properties["cursor"] == nil || properties["limit"] == nil {
		return s.call(ctx, t, args)
	}
	limit := maxItems
	typedLimit, hasLimit := args["limit"]
	if hasLimit {
		n, err := strconv.Atoi(strings.TrimSpace(fmt.Sprint(typedLimit)))
		if err != nil || n < 1 || n > maxItems {
			return nil, fault.Invalid("limit must be from 1 to %d", maxItems).Then("pass next_cursor as cursor for more")
		}
		limit = n
		args["limit"] = min(limit, s.pageSize())
	}
	first, err := s.call(ctx, t, args)
	if err != nil {
		return nil, err
	}
	var whole page
	isPage := jsonv2.Unmarshal(first, &whole) == nil
	if !isPage || whole.NextCursor == "" {
		return first, nil
	}
	if err := s.addPages(ctx, t, args, &whole, limit); err != nil {
		return nil, err
	}
	if whole.NextCursor != "" && !hasLimit {
		gap := service.Gap{What: fmt.Sprintf("the items after the first %d", maxItems), Reason: "pass next_cursor as cursor, or narrow the search"}
		whole.Incomplete = append(whole.Incomplete, gap)
		_, _ = fmt.Fprintf(s.stderr, "Left out: %s; %s.\n", gap.What, gap.Reason)
	}
	return jsonv2.Marshal(whole)
}

// pageSize is the most items that one call may ask for.
func (s session) pageSize() int {
	return min(s.Config().Limits.MaxEvents, s.Config().Limits.MaxItems)
}

// addPages follows the cursor of whole, until it has limit items or there are no more.
func (s session) addPages(ctx context.Context, t tool.Tool, args arguments, whole *page, limit int) error {
	const unknownTotal = 0
	countPage := progress.Start(ctx, "reading pages", unknownTotal)
	// Each call's own progress would start from 0 again.
	withoutProgress := progress.Listen(ctx, func(progress.Update) {})
	for whole.NextCursor != "" && len(whole.Items) < limit {
		args["cursor"] = whole.NextCursor
		args["limit"] = min(limit-len(whole.Items), s.pageSize())
		countPage()
		next, err := s.nextPage(withoutProgress, t, args)
		if err != nil {
			return err
		}
		whole.Items = append(whole.Items, next.Items...)
		whole.NextCursor = next.NextCursor
		whole.Caveats = union(whole.Caveats, next.Caveats)
		whole.Incomplete = union(whole.Incomplete, next.Incomplete)
	}
	return nil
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
	reply, err := s.Call(ctx, service.Request{Caller: s.Local(), Tool: t.Name, Arguments: object.Encode(args), Whole: true, Client: "command line"})
	return result(reply.JSON), err
}

// nextPage reads one more page. If a quota is used up it waits, since giving up would waste the
// pages that were read.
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
