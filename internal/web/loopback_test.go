package web_test

import (
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

//proves:cookie-path transport: On a laptop, other programs on localhost do not get the page's cookies
func TestOtherProgramsOnLocalhostGetNoCookie(t *testing.T) {
	t.Parallel()
	l := shared(t, sample(), servertest.Over(servertest.StdioModern))
	person := l.enrol(sim.Token)
	pageURL := person.Origin + person.Prefix + service.PagePath
	contains(t, l.Fail(tools.ApplyPlan, args{"plan_id": l.risky()}, fault.ApprovalPending), pageURL+"?plan=")

	signIn := object.Encode(fields{"answer": person.Sign("sign-in", nil)})
	reply := person.Do(http.MethodPost, person.Prefix+service.PagePath+"/sign-in", signIn)
	cookie, err := http.ParseSetCookie(reply.Header.Get("Set-Cookie"))
	must(t, err)
	jar, err := cookiejar.New(nil)
	must(t, err)
	page, err := url.Parse(pageURL)
	must(t, err)
	jar.SetCookies(page, []*http.Cookie{cookie})
	if len(jar.Cookies(page)) != 1 {
		t.Error("the page does not get its own cookie")
	}

	for _, path := range []string{"/", service.PagePath} {
		if got := jar.Cookies(&url.URL{Scheme: "http", Host: "localhost:3000", Path: path}); len(got) > 0 {
			t.Errorf("another program gets the cookie at %s", path)
		}
		reply := person.Do(http.MethodGet, path, nil)
		contains(t, reply.Body, "Open the link")
		if strings.Contains(reply.Body+reply.Header.Get("Location"), person.Prefix) {
			t.Errorf("%s gives away the page's path", path)
		}
	}
}
