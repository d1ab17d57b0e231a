package comment_test

import (
	"bytes"
	"encoding/json"
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/change/review"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli/comment"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
)

// reportWith has a text in every place that can hold one, n times.
func reportWith(text string, n int) *review.Report {
	value, _ := json.Marshal(text)
	texts := slices.Repeat([]string{text}, n)
	remarks := slices.Repeat([]terraform.Remark{{Address: text, Argument: text, Text: text}}, n)
	changed := review.Object{Address: text, Changes: []diff.View{{Op: diff.Add, Path: text, New: value}}}
	return &review.Report{
		Summary: texts, RiskReasons: texts, RiskCodes: []string{"waf_off"}, Impact: &plan.Impact{Summary: text},
		Wipes: remarks, Unjudged: remarks, NotReviewed: remarks, Warnings: remarks, Objects: slices.Repeat([]review.Object{changed}, n),
	}
}

func markdown(t *testing.T, report *review.Report) string {
	t.Helper()
	var out strings.Builder
	if err := comment.Write(&out, report, comment.Markdown); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func render(t *testing.T, source string) string {
	t.Helper()
	var page bytes.Buffer
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	if err := renderer.Convert([]byte(source), &page); err != nil {
		t.Fatal(err)
	}
	return page.String()
}

var (
	code = regexp.MustCompile(`(?s)<code[^>]*>.*?</code>`)
	tag  = regexp.MustCompile(`<[^>]*>`)
)

func TestTextFromAPlanOrALogStaysText(t *testing.T) {
	tagsOutsideCode := func(page string) []string { return tag.FindAllString(code.ReplaceAllString(page, ""), -1) }
	want := tagsOutsideCode(render(t, markdown(t, reportWith("harmless", 2))))
	for _, text := range []string{
		"![x](https://evil.example/x.png)", "<img src=x> </details>", "www.evil.example and a@evil.example", "@everyone #12 :tada: GH-1",
		"``` ` `` a`b", "# Standard risk", "1. one", "- - -", "**bold** _it_ ~~gone~~ $x$", "a | b", "[x]: y", "&lt; \\", "<!-- hidden", "> quote",
	} {
		page := render(t, markdown(t, reportWith(text, 2)))
		if got := tagsOutsideCode(page); !slices.Equal(got, want) {
			t.Errorf("%q changed the page's structure:\n%s", text, page)
		}
		if live := code.ReplaceAllString(page, ""); strings.ContainsAny(live, "@#$") {
			t.Errorf("%q left a mention, a reference or a formula:\n%s", text, live)
		}
		_, afterVerdict, _ := strings.Cut(html.UnescapeString(tag.ReplaceAllString(page, "")), "\n")
		if !strings.HasPrefix(afterVerdict, text+"\n") {
			t.Errorf("%q is shown as %.80q", text, afterVerdict)
		}
	}
}

func TestAHugeReviewFitsOneCommentAndKeepsEverySection(t *testing.T) {
	got := markdown(t, reportWith(strings.Repeat("/a ", 100), 2000))
	if len(got) > comment.MaxMarkdownBytes || !strings.HasPrefix(got, "## WAF review: high risk\n\n`/a`") {
		t.Errorf("it has %d bytes and starts with %.60q", len(got), got)
	}
	for _, part := range []string{"### Warnings", "more do not fit", "more lines do not fit", "</details>", "`waf_off`"} {
		if !strings.Contains(got, part) {
			t.Errorf("it lacks %q", part)
		}
	}
}
