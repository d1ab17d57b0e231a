package browser_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

// longTeam is as long as a label may be, and has nowhere to break.
var longTeam = strings.Repeat("w", 63)

// report opens the HTML report of the sample company's five sites, and of 2,000 more.
func (l lab) report(t *testing.T) {
	reader := newTab(l.browser, t)

	l.tenant = harness.StartTenant(t)
	reader.openReport(l.audit(t), "of 5 load balancers")
	reader.look("report-5")
	reader.wantText(reader.print("report-5"), "prod/legacy", "prod/shop", "bot-defense-off")

	const added = 2000
	l.tenant = harness.StartTenant(t, "-sites", strconv.Itoa(added))
	l.formTeams(t, added)
	reader.openReport(l.audit(t), "of 2,005 load balancers")
	reader.look("report-2000")

	reader.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf(`[...document.querySelectorAll("#groups a")].find(a => a.textContent == %q).click()`, longTeam)))
	team := reader.peek(`document.querySelector(":target").innerText`)
	reader.wantText(team, "staging/storefront-000", "www.shop0.example.org", "No app firewall is attached")

	printed := reader.print("report-2000")
	reader.wantText(printed, "team-23", "staging/storefront-1968")
	if strings.Contains(printed, "staging/storefront-002") {
		t.Error("the printout has a site with no critical or high finding")
	}
}

// formTeams shares out the added sites among 24 teams. Every 41st has no WAF.
func (l lab) formTeams(t *testing.T, sites int) {
	t.Helper()
	l.tenant.Send(t, http.MethodPost, configPath+"app_firewalls", `{"metadata":{"name":"storefronts","namespace":"staging"},"spec":{"blocking":{}}}`)
	for i := range sites {
		name := fmt.Sprintf("storefront-%03d", i)
		team := fmt.Sprint("team-", i%24)
		if i%24 == 0 {
			team = longTeam
		}
		firewall := `"app_firewall":{"namespace":"staging","name":"storefronts"}`
		if i%41 == 0 {
			firewall = `"disable_waf":{}`
		}
		l.tenant.Send(t, http.MethodPut, configPath+"http_loadbalancers/"+name, fmt.Sprintf(
			`{"metadata":{"name":%[1]q,"namespace":"staging","labels":{"team":%[2]q}},"spec":{"domains":["%[1]s.example.com","www.shop%[3]d.example.org"],"https":{"port":443},%[4]s}}`,
			name, team, i, firewall))
	}
}

// audit writes the tenant's report to a file, and returns its URL.
func (l lab) audit(t *testing.T) string {
	t.Helper()
	html, err := l.command(t, l.settings(t.TempDir(), "F5XC_API_TOKEN="+harness.Token), "audit", "--format", "html").Output()
	harness.Check(t, err)
	path := filepath.Join(t.TempDir(), "report.html")
	harness.Check(t, os.WriteFile(path, html, 0o600))
	return "file://" + path
}

func (p *tab) openReport(url, heading string) {
	p.t.Helper()
	p.do(chromedp.Navigate(url))
	p.wantText(p.peek(`document.querySelector("h1").innerText`), heading)
}

// print returns the text that the page has on paper, and keeps a PDF if pictures are wanted.
func (p *tab) print(name string) string {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	harness.Check(p.t, err)
	text := p.peek("document.body.innerText")
	if *screenshots != "" {
		pdf, err := chromedp.Call(p.ctx, page.PrintToPDF, page.PrintToPDFParams{})
		harness.Check(p.t, err)
		harness.Check(p.t, os.WriteFile(filepath.Join(*screenshots, name+".pdf"), pdf.Data, 0o644))
	}
	_, err = chromedp.Call(p.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{})
	harness.Check(p.t, err)
	return text
}

func (p *tab) wantText(text string, parts ...string) {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			p.t.Errorf("%q is missing from: %.2000s", part, text)
		}
	}
}
