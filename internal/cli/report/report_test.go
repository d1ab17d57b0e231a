package report_test

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/tidwall/gjson"
	"github.com/xeipuuv/gojsonschema"
	"golang.org/x/net/html"
	"golang.org/x/text/encoding/unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/posture"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/cli/report"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const tenant = "acme.example"

// site takes each finding as "id: what".
func site(name, team string, mode posture.Mode, findings ...string) service.SitePosture {
	s := service.SitePosture{Report: posture.Report{Namespace: "prod", Name: name, Domains: []string{name + ".example"}, WAF: mode}, Team: team}
	for i, text := range findings {
		id, what, _ := strings.Cut(text, ": ")
		check := posture.Checks()[slices.IndexFunc(posture.Checks(), func(c posture.Check) bool { return c.ID == id })]
		f := posture.Finding{ID: id, Severity: check.Severity, Status: "fail", What: what, Fix: check.Fix}
		f.Evidence = posture.Evidence{Ref: object.Ref{Kind: catalog.HTTPLoadBalancer, Namespace: "prod", Name: name}, Path: fmt.Sprintf("rules[%d]", i)}
		if id == "waf-unknown" {
			f.Status = "unknown"
		}
		s.Findings = append(s.Findings, f)
	}
	return s
}

func source(sites ...service.SitePosture) report.Source {
	return report.Source{Tenant: tenant, Version: "v1", TeamLabel: "team", Fleet: service.Fleet{Namespaces: []string{"prod"}, Sites: slices.Values(sites)}}
}

func write(t *testing.T, s report.Source, format report.Format) string {
	t.Helper()
	var out strings.Builder
	if err := report.New(s).Write(&out, format); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func baseline(t *testing.T, text string) (report.Baseline, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "baseline.json")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return report.LoadBaseline(path, tenant)
}

func gate(s report.Source, failOn posture.Severity) string {
	if err := report.New(s).Gate(failOn); err != nil {
		return err.Error()
	}
	return ""
}

func TestTheGateFailsAtOrAboveItsSeverity(t *testing.T) {
	s := source(site("a", "", posture.Monitoring, "waf-monitoring: x", "tls-weak: y"))
	for failOn, want := range map[posture.Severity]string{"": "", "critical": "", "high": "1 finding at or above high", "low": "2 findings at or above low"} {
		if got := gate(s, failOn); got != want {
			t.Errorf("%q: got %q, want %q", failOn, got, want)
		}
	}
}

//proves:gate-unreadable lowering: an audit that could not read everything never passes a pipeline
func TestWhatWasUnreadableFailsTheGateAndShowsInEveryFormat(t *testing.T) {
	gap, unknown := source(), source(site("a", "", posture.Unknown, "waf-unknown: hidden"))
	gap.Incomplete = []service.Gap{{Namespace: "staging", What: "the list", Reason: "upstream_forbidden"}}
	unknown.Baseline, _ = baseline(t, write(t, unknown, "json"))
	for _, s := range []report.Source{gap, unknown} {
		if got := gate(s, ""); !strings.Contains(got, "incomplete") {
			t.Errorf("the gate said %q", got)
		}
	}
	for _, format := range report.Formats {
		if out := write(t, gap, format); !strings.Contains(out, "upstream_forbidden") {
			t.Errorf("%s hides the gap:\n%s", format, out)
		}
	}
}

func TestABaselineExcusesOnlyTheFindingsThatItHas(t *testing.T) {
	const old, other = `exclusion-skips-waf: exclusion "old"`, `exclusion-skips-waf: exclusion "other"`
	known, err := baseline(t, write(t, source(site("a", "web", posture.Blocking, other, old)), "json"))
	if err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		now   service.SitePosture
		fails bool
	}{
		"moved up, in another team": {site("a", "api", posture.Blocking, old), false},
		"another rule in its place": {site("a", "web", posture.Blocking, other, `exclusion-skips-waf: exclusion "new"`), true},
		"once more":                 {site("a", "web", posture.Blocking, old, old), true},
		"on another site":           {site("b", "web", posture.Blocking, old), true},
	} {
		s := source(c.now)
		s.Baseline = known
		if got := gate(s, posture.High); (got == "1 new finding at or above high") != c.fails || (got == "") == c.fails {
			t.Errorf("%s: the gate said %q", name, got)
		}
	}
}

// version1 is a baseline as the first release with audit wrote it. It must always open.
const version1 = `{
  "version": 1,
  "tenant": "acme.example",
  "findings": [
    {"namespace": "prod", "load_balancer": "a", "id": "waf-none", "severity": "critical", "status": "fail", "what": "x",
     "evidence": {"kind": "http_loadbalancer", "namespace": "prod", "name": "a", "path": "disable_waf"}, "fix": "y"}
  ]
}
`

func TestABaselineReadsTheSameHoweverItWasSavedOrSaysWhyNot(t *testing.T) {
	edited := func(old, with string) string { return strings.ReplaceAll(version1, old, with) }
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(version1)
	for _, text := range []string{version1, "\uFEFF" + version1, utf16, edited("\n", "\r\n"), edited("findings", "Findings")} {
		s := source(site("a", "", posture.None, "waf-none: x"))
		var err error
		if s.Baseline, err = baseline(t, text); err != nil || gate(s, posture.Low) != "" {
			t.Errorf("%q gave %v, and the gate %q", text, err, gate(s, posture.Low))
		}
	}
	for text, want := range map[string]string{
		"":                             "it is empty",
		edited(`"y"}`, `"y"},`):        "line 6: it is not valid JSON",
		version1 + version1:            "line 9: it is not valid JSON",
		edited(`"id"`, `"check"`):      "not the output of audit",
		write(t, source(), "sarif"):    "not the output of audit",
		`{"version":1}`:                "not the output of audit",
		edited(`: 1,`, `: 2,`):         "a later release",
		edited(tenant, "other.tenant"): `it is of tenant "other.tenant"`,
	} {
		if _, err := baseline(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

//proves:csv-text injection: a tenant's text is never a formula in the CSV report
func TestCSVStaysTextInASpreadsheet(t *testing.T) {
	for team, want := range map[string]string{
		"=1+1": "'=1+1", " +1": "' +1", "-x": "'-x", "@a": "'@a", "a;=1": "a;'=1", "007": "'007", "1e5": "'1e5", `a,"b"`: `a,"b"`, "web-2": "web-2", //nolint:gocritic // the space is the case
	} {
		rows, err := csv.NewReader(strings.NewReader(write(t, source(site("a", team, posture.None, "waf-none: x")), "csv"))).ReadAll()
		if err != nil || len(rows) != 2 || rows[1][slices.Index(rows[0], "team")] != want {
			t.Errorf("%q became %q, %v", team, rows, err)
		}
	}
}

// sarifSchema is OASIS's, from a library's source. Its own Validate would check what it had
// decoded, and not our text.
func sarifSchema(t *testing.T) gojsonschema.JSONLoader {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif").Output()
	source, errRead := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "schema.go"))
	if err := errors.Join(err, errRead); err != nil {
		t.Fatal(err)
	}
	return gojsonschema.NewBytesLoader(source[bytes.IndexByte(source, '`')+1 : bytes.LastIndexByte(source, '`')])
}

func TestSARIFValidates(t *testing.T) {
	full := source(site("a", "", posture.None, "waf-none: [x](y) {0}", "hsts-off: z", "hsts-off: z"))
	full.Incomplete = []service.Gap{{What: "the list", Reason: "upstream_forbidden"}}
	full.Baseline, _ = baseline(t, write(t, source(site("a", "", posture.None, "hsts-off: z")), "json"))
	schema := sarifSchema(t)
	for _, s := range []report.Source{source(), full} {
		text := write(t, s, "sarif")
		if _, err := sarif.FromString(text); err != nil {
			t.Error(err)
		}
		if result, err := gojsonschema.Validate(schema, gojsonschema.NewStringLoader(text)); err != nil {
			t.Fatal(err)
		} else if !result.Valid() {
			t.Error(result.Errors())
		}
	}
	run := gjson.Get(write(t, full, "sarif"), "runs.0")
	got := run.Get(`[results.#.level,results.#.baselineState,invocations.0.executionSuccessful]`).Raw
	if want := `[["error","note","note"],["new","unchanged","new"],false]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if run.Get("results.1.partialFingerprints").Raw == run.Get("results.2.partialFingerprints").Raw {
		t.Error("two findings have one fingerprint")
	}
	if rule := run.Get("tool.driver.rules." + run.Get("results.1.ruleIndex").Raw + ".id").Str; rule != "hsts-off" {
		t.Errorf("the rule's index leads to %q", rule)
	}
	if text := run.Get("results.0.message.text").Str; !strings.Contains(text, `\[x\](y) {{0}}`) {
		t.Errorf("the tenant's text is markup: %s", text)
	}
}

func TestThePageStandsAloneAndKeepsTextAsText(t *testing.T) {
	const markup = `"><img src=x><script>1</script>`
	s := source(site(markup, markup, posture.None, "waf-none: "+markup), site("b", "web", posture.Blocking), site("c", "", posture.Monitoring, "waf-monitoring: x"))
	page, err := html.Parse(strings.NewReader(write(t, s, "html")))
	if err != nil {
		t.Fatal(err)
	}
	var words []string
	for n := range page.Descendants() {
		loads := slices.ContainsFunc(n.Attr, func(a html.Attribute) bool {
			return a.Key == "src" || (a.Key == "href" && !strings.HasPrefix(a.Val, "#"))
		})
		if n.Type == html.TextNode {
			words = append(words, n.Data)
		} else if loads || n.Data == "script" {
			t.Errorf("the page has <%s %v>", n.Data, n.Attr)
		}
	}
	text := strings.Join(words, "|")
	for _, want := range []string{"A WAF blocks attacks on 1 of 3 load balancers.", "prod|3|33%|1|1|0|0", "web|1|100%|0|0|0|0", "No label|1|0%|0|1", markup + "|1|0%|1|0"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}

func TestNoFormatHoldsTheFindings(t *testing.T) {
	const sites, sentence = 200, 50 << 10 // 10 MB in all
	live := func() int {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int(m.HeapAlloc)
	}
	for _, format := range report.Formats {
		s, before, most := source(), live(), 0
		s.Sites = func(yield func(service.SitePosture) bool) {
			for i := 0; i < sites && yield(site(fmt.Sprint("lb", i), "", posture.Blocking, "hsts-off: "+strings.Repeat("x", sentence))); i++ {
				if i == sites-1 {
					most = max(most, live()-before)
				}
			}
		}
		if err := report.New(s).Write(io.Discard, format); err != nil || most > sites*sentence/4 {
			t.Errorf("%s held %d bytes; %v", format, most, err)
		}
	}
}
