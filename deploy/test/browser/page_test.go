// Package browser_test drives the built server's approval page in Chromium, with a virtual
// authenticator. It fails, and never skips, without the browser.
package browser_test

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/deploy/test/harness"
)

const approverToken = "simulated-oncall-token"

var linkPattern = regexp.MustCompile(`http://localhost:\d+(/\w+)?/approve\S+`)

type lab struct {
	browser context.Context
	program string
	tenant  harness.Tenant
}

func TestThePage(t *testing.T) {
	t.Setenv("TEST_HOST_ADDRESS", "127.0.0.1")
	l := lab{program: filepath.Join(t.TempDir(), "server"), tenant: harness.StartTenant(t, "-sites", "200")}
	harness.Run(t, "go", "-C", harness.Root, "build", "-o", l.program, "./cmd/f5xc-waap-mcp")
	l.browser = startBrowser(t)
	t.Run("demo", l.demo)
	t.Run("stdio", l.stdio)
	t.Run("http", l.http)
	t.Run("states", l.states)
	t.Run("report", l.report)
}

func (l lab) settings(stateDir string, more ...string) []string {
	return append([]string{
		"F5XC_TENANT=acme-corp", "F5XC_API_URL=" + l.tenant.URL, "F5XC_MCP_CA_BUNDLE=" + l.tenant.CAFile, "F5XC_ALLOWED_NAMESPACES=prod,staging,shared",
		"F5XC_MCP_STATE_DIR=" + stateDir, "F5XC_MCP_MODE=write", "F5XC_MCP_ENABLE_WRITES=true",
	}, more...)
}

func (l lab) command(t *testing.T, settings []string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), l.program, args...)
	command.Env = settings
	return command
}

// A run is a command whose output is being read.
type run struct {
	t       *testing.T
	command *exec.Cmd
	lines   *bufio.Scanner
}

func (l lab) start(t *testing.T, settings []string, args ...string) run {
	t.Helper()
	command := l.command(t, settings, args...)
	out, err := command.StdoutPipe()
	harness.Check(t, err)
	command.Stderr = command.Stdout
	harness.Check(t, command.Start())
	t.Cleanup(func() { _ = command.Wait() }) // It has ended, or was killed.
	return run{t, command, bufio.NewScanner(out)}
}

// await reads up to the next line with this text, and returns the link in it, if any.
func (r run) await(text string) string {
	r.t.Helper()
	var said []string
	for r.lines.Scan() {
		if said = append(said, r.lines.Text()); strings.Contains(r.lines.Text(), text) {
			return linkPattern.FindString(r.lines.Text())
		}
	}
	r.t.Fatalf("%v did not print %q: %s", r.command.Args[1:], text, strings.Join(said, "\n"))
	return ""
}

func (r run) link() string { r.t.Helper(); return r.await("/approve/passkey#") }

func (l lab) demo(t *testing.T) {
	demo := l.start(t, []string{"HOME=" + t.TempDir()}, "demo", "--web")
	first, second := demo.link(), demo.link()
	requester, approver := newTab(l.browser, t), newTab(l.browser, t)
	requester.open(first)
	requester.see("secops@example.com", "enrol")
	requester.look("enrol")
	requester.press(".primary")
	requester.see("Your passkey is ready", "added")
	requester.press("main a")
	requester.see("Needs you", "overview")
	requester.look("waiting")
	requester.press(".row")
	requester.see("High risk", "review")
	requester.look("review")

	requester.fill("#typed", "yes\r")
	requester.see("That is not the name", "review")
	requester.fingerprint(false)
	requester.approve()
	requester.see("No passkey was used", "review")
	requester.press(".refuse summary")
	requester.look("problem")
	requester.fingerprint(true)
	requester.approve()
	requester.see("Waiting for others", "review")
	requester.look("half")

	link := demo.await("approval_pending")
	approver.open(link)
	approver.see("", "sign-in")
	approver.look("sign-in")
	approver.open(first)
	approver.see("used already", "no-link")
	approver.look("no-link")
	approver.enrol(second)
	requester.see("A second person: oncall@example.com", "review")
	approver.review(link)
	approver.look("second") // docs/approval.png
	approver.approve()
	demo.await("Both have approved")
	requester.see("read back", "applied")
	requester.look("applied")
	requester.open(link + "x")
	requester.see("", "unknown")
	requester.look("unknown")
}

// clients are those with links, with forms only and with neither.
var clients = []struct {
	name, protocol string
	elicitation    *mcp.ElicitationCapabilities
}{
	{"links", harness.Modern, &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
	{"older links", harness.Legacy, &mcp.ElicitationCapabilities{URL: &mcp.URLElicitationCapabilities{}}},
	{"forms", harness.Legacy, &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}}},
	{"neither", harness.Modern, nil},
}

// An assistant is an MCP client. It passes on each link that it is offered.
type assistant struct {
	harness.Client
	offers chan string
}

// eachClient has the requester approve a change through each kind of client, and then the
// approver if there is one. The last of them refuses one too.
func (l lab) eachClient(t *testing.T, transport func(*testing.T) mcp.Transport, people ...*tab) {
	for i, kind := range clients {
		t.Run(kind.name, func(t *testing.T) {
			a := assistant{offers: make(chan string, 1)}
			options := &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{Elicitation: kind.elicitation}}
			if kind.elicitation != nil {
				options.ElicitationHandler = func(_ context.Context, request *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					a.offers <- request.Params.URL
					return &mcp.ElicitResult{Action: "accept"}, nil
				}
			}
			session, err := mcp.NewClient(&mcp.Implementation{Name: "browser-test", Version: "1"}, options).Connect(t.Context(), transport(t), &mcp.ClientSessionOptions{ProtocolVersion: kind.protocol})
			harness.Check(t, err)
			defer session.Close() //nolint:errcheck // the test is over
			a.ClientSession = session
			hasLinks := kind.elicitation != nil && kind.elicitation.URL != nil

			before, after := []string{"monitoring", "blocking"}[i%2], []string{"blocking", "monitoring"}[i%2]
			err = a.change(t, after, hasLinks, func(link string) {
				last := people[len(people)-1].in(t)
				last.review(link)
				if last.refuse("Not during the sale"); i == 0 {
					last.look("refused")
				}
			})
			if harness.WantRefusal(t, err, "approval_refused"); !strings.Contains(err.Error(), "Not during the sale") {
				t.Errorf("the assistant is told %v", err)
			}
			harness.Check(t, a.change(t, after, hasLinks, func(link string) {
				for n, person := range people {
					person = person.in(t)
					person.review(link)
					l.tenant.WantMode(t, before)
					person.approve()
					if n < len(people)-1 {
						person.see("Waiting for others", "review")
					} else if person.see(" sent ", "review", "applying", "applied") == "review" && kind.elicitation == nil {
						person.look("approved")
					}
				}
			}))
			l.tenant.WantMode(t, after)
		})
	}
}

// change plans a mode, has people decide at the link, and returns how apply_plan ends.
func (a assistant) change(t *testing.T, mode string, hasLinks bool, decide func(link string)) error {
	t.Helper()
	plan := planned(t, a.Client, "plan_set_waf_mode", map[string]any{"namespace": "prod", "name": "api-waf", "mode": mode})

	ended := make(chan error, 1)
	go func() {
		defer close(ended)
		ended <- a.Apply(t, plan)
	}()
	select {
	case link := <-a.offers:
		if !hasLinks {
			t.Error("a user with a passkey was shown a form")
		}
		decide(link)
		if err := <-ended; err == nil || !strings.HasPrefix(err.Error(), "approval_pending") { // as it is if they were slow
			return err
		}
	case err := <-ended:
		if harness.WantRefusal(t, err, "approval_pending"); hasLinks {
			t.Error("the client was not offered the link")
		}
		decide(linkPattern.FindString(err.Error()))
	}
	return a.Apply(t, plan)
}

func (l lab) stdio(t *testing.T) {
	settings, person := l.settings(t.TempDir(), "F5XC_API_TOKEN="+harness.Token), newTab(l.browser, t)
	add := l.start(t, settings, "passkey", "add")
	person.enrol(add.link())
	person.see("You can close this tab", "added")
	person.look("added")
	add.await("now has 1 passkey")
	l.start(t, settings, "passkey", "list").await("Work laptop")

	l.eachClient(t, func(t *testing.T) mcp.Transport { return &mcp.CommandTransport{Command: l.command(t, settings)} }, person)

	person.open(l.start(t, settings, "passkey", "add").link())
	person.see("has a passkey already", "prove")
	person.look("prove")
	person.press(".primary")
	person.see("Create a passkey", "enrol")
	remove := l.start(t, settings, "passkey", "remove")
	person.open(remove.link())
	person.see("your last one", "remove")
	person.look("remove")
	person.press(".primary")
	person.see("", "removed")
	person.look("removed")
	remove.await("now has 0 passkeys")
}

// largerPlan shows a plan with two objects, the kill switch, and the plan's end when it is
// added to. The page follows all that while the person types.
func largerPlan(t *testing.T, transport mcp.Transport, person *tab, killSwitch string) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "browser-test", Version: "1"}, nil).Connect(t.Context(), transport, nil)
	harness.Check(t, err)
	defer session.Close() //nolint:errcheck // the test is over
	client := harness.Client{ClientSession: session}
	var plan harness.Plan
	block := func(site, address string) {
		arguments := map[string]any{"namespace": "prod", "load_balancer": site, "client": address, "ttl": "1d", "reason": "<b>Probing</b> for admin pages"}
		if plan != "" {
			arguments["add_to"] = plan
		}
		plan = planned(t, client, "plan_block_client", arguments)
	}
	block("shop", "203.0.113.66")
	block("api", "203.0.113.66")
	err = client.Apply(t, plan)
	harness.WantRefusal(t, err, "approval_pending")
	person.review(linkPattern.FindString(err.Error()))
	person.press(".refuse summary")
	person.fill("#reason", "Half a thought")
	harness.Check(t, os.WriteFile(killSwitch, nil, 0o600))
	person.see("kill switch is on", "review")
	person.wantTyping("#reason", "Half a thought")
	person.see("<b>Probing</b>", "review")
	person.look("larger")
	block("shop", "203.0.113.67")
	person.see("The assistant added to it", "replaced")
	person.look("replaced")

	// The larger plan shows itself once it is put to the approver.
	person.press(".notice a")
	person.see("has not asked to apply it yet", "unknown")
	harness.Check(t, os.Remove(killSwitch))
	harness.WantRefusal(t, client.Apply(t, plan), "approval_pending")
	person.see("203.0.113.67", "review")
	person.refuse("One address is enough")
}

func planned(t *testing.T, client harness.Client, tool string, arguments map[string]any) harness.Plan {
	t.Helper()
	text, err := client.Call(t, tool, arguments)
	harness.Check(t, err)
	return harness.Decode[struct {
		ID harness.Plan `json:"plan_id"`
	}](t, text).ID
}

type withToken struct{}

func (withToken) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("X-F5XC-API-Token", harness.Token)
	return http.DefaultTransport.RoundTrip(request) //nolint:forbidigo // loopback, which no proxy gets
}

func (l lab) http(t *testing.T) {
	_, port, err := net.SplitHostPort(harness.FreeAddress(t))
	harness.Check(t, err)
	public, stateDir := "http://localhost:"+port+"/waap", t.TempDir()
	settings := l.settings(stateDir, "F5XC_MCP_TRANSPORT=streamable-http", "F5XC_MCP_BIND_PORT="+port, "F5XC_MCP_PUBLIC_URL="+public,
		"F5XC_MCP_WRITE_KILL_SWITCH="+filepath.Join(stateDir, "off"), "F5XC_MCP_SECOND_APPROVAL=all", "F5XC_MCP_APPROVERS=oncall@example.com")
	server := l.start(t, settings)
	server.await("serving MCP")
	go func() {
		for server.lines.Scan() { // or its log would fill the pipe
		}
	}()
	var people []*tab
	for _, token := range []string{harness.Token, approverToken} {
		person := newTab(l.browser, t)
		person.enrol(l.start(t, []string{"F5XC_API_TOKEN=" + token}, "passkey", "add", "--server", public+"/mcp").link())
		people = append(people, person)
	}

	transport := func(*testing.T) mcp.Transport {
		return &mcp.StreamableClientTransport{Endpoint: public + "/mcp", HTTPClient: &http.Client{Transport: withToken{}}}
	}
	l.eachClient(t, transport, people...)

	requester, approver := people[0], people[1]
	largerPlan(t, transport(t), approver, filepath.Join(stateDir, "off"))
	approver.open(public + "/")
	approver.see("Recently ended", "overview")
	approver.look("overview")

	// The operator's two steps.
	l.start(t, settings, "passkey", "revoke", "oncall@example.com").await("Removed 1 passkey")
	approver.see("", "sign-in")
	requester.open(public + "/approve")
	requester.see("", "overview")
	harness.Check(t, os.RemoveAll(filepath.Join(stateDir, "passkeys")))
	requester.see("passkey restore", "failure")
	requester.look("failure")
	l.start(t, settings, "passkey", "restore").await("Restored the passkeys of 1 user")
	requester.see("Nothing is waiting", "overview")

	harness.Check(t, server.command.Process.Kill())
	requester.see("The server cannot be reached", "overview")
	requester.look("offline")
	l.start(t, settings).await("serving MCP")
	requester.see("", "sign-in")
}
