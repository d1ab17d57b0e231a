package internal_test

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
)

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheDailyJobsShowRealOutput(t *testing.T) {
	s := servertest.New(t, sim.Sample(time.Now()))
	instant := regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+Z`)
	decode := func(text string) (v any) {
		if err := json.Unmarshal([]byte(instant.ReplaceAllString(text, "then")), &v); err != nil {
			t.Fatalf("%v in %s", err, text)
		}
		return v
	}
	page := read(t, "../docs/JOBS.md")
	jobs := regexp.MustCompile("(?s)```json\n(\\w+) (.*?)\n(.*?)```").FindAllStringSubmatch(page, -1)
	if len(jobs) != strings.Count(page, "\n## ") {
		t.Fatalf("found %d calls", len(jobs))
	}
	for _, job := range jobs {
		if got := s.OK(job[1], json.RawMessage(job[2])).Raw; !excerpt(decode(job[3]), decode(got)) {
			t.Errorf("the page is out of date for %s, which gives %s", job[1], got)
		}
	}
}

// excerpt reports whether part is whole with members and items left out.
func excerpt(part, whole any) bool {
	switch part := part.(type) {
	case map[string]any:
		whole, ok := whole.(map[string]any)
		for key, member := range part {
			ok = ok && excerpt(member, whole[key])
		}
		return ok
	case []any:
		rest, ok := whole.([]any)
		for _, item := range part {
			i := slices.IndexFunc(rest, func(other any) bool { return excerpt(item, other) })
			ok, rest = ok && i >= 0, rest[i+1:]
		}
		return ok
	}
	return part == whole
}

func TestEverySettingAndErrorCodeIsDocumented(t *testing.T) {
	names := config.Names()
	for _, code := range regexp.MustCompile(`Code = "(\w+)"`).FindAllStringSubmatch(read(t, "fault/fault.go"), -1) {
		names = append(names, code[1])
	}
	page := read(t, "../docs/CONFIGURATION.md")
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("%s is not documented", name)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	for _, page := range append(pages, "../README.md", "../CHANGELOG.md", "../charts/f5xc-waap-mcp/README.md") {
		for _, link := range regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`).FindAllStringSubmatch(read(t, page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: %v", page, err)
			} else if link[2] != "" && !slices.Contains(anchors(read(t, target)), link[2]) {
				t.Errorf("%s: %s has no heading %s", page, target, link[2])
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) (names []string) {
	punctuation := regexp.MustCompile(`[^\w -]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.+)`).FindAllStringSubmatch(page, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return names
}

func TestTheArchitectureNamesEveryPackageAndStage(t *testing.T) {
	page := read(t, "../docs/ARCHITECTURE.md")
	names := strings.Fields(regexp.MustCompile(`stages=\((.+)\)`).FindStringSubmatch(read(t, "../.ci/run"))[1])
	for pkg := range imports(t) {
		if top, _, _ := strings.Cut(pkg, "/"); !strings.Contains(page, "`"+top+"/*`") {
			names = append(names, pkg)
		}
	}
	for _, name := range names {
		if !strings.Contains(page, "`"+name+"`") {
			t.Errorf("%s is not named", name)
		}
	}
}
