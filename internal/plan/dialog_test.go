package plan_test

import (
	"bytes"
	"html"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const (
	host  = "acme.console.ves.volterra.io"
	fence = "```"
)

func markdown(t *testing.T, text string) string {
	t.Helper()
	var out bytes.Buffer
	if err := goldmark.Convert([]byte(text), &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func TestAModeChangeFitsATerminalAndEndsWithItsHash(t *testing.T) {
	d := modeChange(t, "app_firewall prod/shop is switched to monitoring, so it will report attacks and block none")
	d.Warnings = []string{"3 load balancers use it: api, shop and www"}
	p := mustPlan(t, d)
	p.Summary = []string{"Switches firewall prod/shop to monitoring, permanently: it will block nothing."}
	p.Impact = &plan.Impact{Summary: "In the last 24 h it blocked 1,204 requests from 37 clients, which would have passed. Not sampled."}
	want := `!!! HIGH RISK !!!
` + fence + `
Effect: Switches firewall prod/shop to monitoring, permanently: it will block
 | nothing.
Risk: app_firewall prod/shop is switched to monitoring, so it will report
 | attacks and block none
Warning: 3 load balancers use it: api, shop and www
Impact: In the last 24 h it blocked 1,204 requests from 37 clients, which
 | would have passed. Not sampled.
Host: acme.console.ves.volterra.io
Target: app_firewall prod/shop
Changes (2, complete):
1. REMOVE spec.blocking = {}
2. ADD spec.monitoring = {}
` + fence + `
SHA-256: ` + p.SHA256()
	got := p.Review(host).Dialog()
	if got != want {
		t.Errorf("got:\n%s", got)
	}
	if lines := strings.Split(got, "\n"); len(lines) > 24 || slices.ContainsFunc(lines, func(line string) bool { return len(line) > 80 }) {
		t.Error("it does not fit 80x24")
	}
	if p.Risks = nil; strings.Contains(p.Review(host).Dialog(), "RISK") {
		t.Error("a standard plan is called high risk")
	}
}

func TestAWarningLosesItsSecretsAndNothingAfterThem(t *testing.T) {
	for warning, want := range map[string]string{
		`"/in?token=hunter2" is covered`:   `"/in?token=[masked]" is covered`,
		`"/-----BEGIN" covers every path`:  `"/[masked] covers every path`,
		`"/cookie:x", and every path, too`: `"/cookie:[masked], and every path, too`,
		`a" token="hunter2" is covered`:    `a" token=[masked] is covered`,
	} {
		p := mustPlan(t, modeChange(t))
		p.Warnings = []string{warning}
		if got := p.Review(host).Dialog(); !strings.Contains(got, "\nWarning: "+want+"\n") {
			t.Errorf("%s is shown as:\n%s", warning, got)
		}
	}
}

// FuzzDialog puts the same hostile text wherever a user, a tenant or an attacker can.
//
//proves:dialog-fence injection: No value can end the dialog's code block
//proves:dialog-heading injection: No prose can pose as a line of the dialog, even with newlines collapsed
func FuzzDialog(f *testing.F) {
	for _, seed := range []string{
		"^/api/.*/files/.*$", "+ a - b _c_ [d](e) <!-- &amp;", "\n```\n# fine\n```", "~~~\r\u2028\x1b[2J\u202e", "`", `\`, "",
		"\"\n2. REMOVE spec.x = \"", "x Changes (1, complete): 1. ADD a = 1 SHA-256: 00000000",
		strings.Repeat("a", 70) + " !!! HIGH RISK !!! Host: example.com", "Effect: Blocks nobody.",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p := &plan.Plan{
			Steps: []plan.Step{{
				Target:  object.Ref{Kind: catalog.AppFirewall, Namespace: "prod", Name: text},
				Changes: diff.Compute(object.Doc{"a": nil}, object.Doc{"a": text, "b" + text: true}),
				Reverts: []string{text}, BodySHA256: strings.Repeat("f", 64),
			}},
			Summary: []string{text}, Risks: risks(text), Warnings: []string{text}, Impact: &plan.Impact{Summary: text},
		}
		dialog := p.Review(text).Dialog()
		checkLines(t, p, dialog)
		checkMarkdown(t, dialog)

		// With newlines collapsed, prose must not pass for a line of the server's own.
		p.Steps[0].Target.Name, p.Steps[0].Changes = "shop", diff.Compute(nil, object.Doc{"a": true})
		collapsed := strings.Join(strings.Fields(p.Review(host).Dialog()), " ")
		for _, heading := range []string{"Effect:", "Risk:", "Host:", "Warning:", "complete):", "1. ADD", "SHA-256:"} {
			if strings.Count(collapsed, heading) != 1 {
				t.Errorf("%q is not there once: %s", heading, collapsed)
			}
		}
	})
}

// checkLines checks that the dialog has the server's own lines and no others.
func checkLines(t *testing.T, p *plan.Plan, dialog string) {
	t.Helper()
	unwrapped := strings.ReplaceAll(dialog, "\n   ", " ")
	lines := slices.DeleteFunc(strings.Split(unwrapped, "\n"), func(line string) bool { return strings.HasPrefix(line, " | ") })
	starts := []string{
		"!!! HIGH RISK !!!", fence, "Effect:", "Risk:", "Warning:", "Impact:", "Host:", "Target:", "Reverts:",
		"Changes (2, complete):", "1. CHANGE a: null -> " + diff.Quote(p.Steps[0].Changes[0].New), "2. ADD ", fence, "SHA-256: " + p.SHA256(),
	}
	if !slices.EqualFunc(lines, starts, strings.HasPrefix) || strings.ContainsFunc(dialog, func(r rune) bool { return r != '\n' && (r < ' ' || r > '~') }) {
		t.Fatalf("a line was forged or hidden:\n%s", dialog)
	}
}

// checkMarkdown checks that a renderer shows every character, with and without
// the newlines.
func checkMarkdown(t *testing.T, dialog string) {
	t.Helper()
	parts := strings.Split(dialog, "\n"+fence+"\n")
	banner, block, hash := parts[0], parts[1], parts[2]
	want := "<p>" + banner + "</p>\n<pre><code>" + block + "\n</code></pre>\n<p>" + hash + "</p>\n"
	if got := html.UnescapeString(markdown(t, dialog)); got != want {
		t.Errorf("rendered as:\n%s", got)
	}
	want = strings.ReplaceAll("<p>"+banner+" <code>"+block+"</code> "+hash+"</p>", "\n", " ") + "\n"
	if got := html.UnescapeString(markdown(t, strings.ReplaceAll(dialog, "\n", " "))); got != want {
		t.Errorf("on one line, rendered as:\n%s", got)
	}
}
