package web_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/servertest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tools"
)

// chat starts a webhook that answers with reply, and passes on the text of each message. Its
// certificate is the same as that of the simulated tenant, which the server trusts.
func chat(t *testing.T, reply http.HandlerFunc) (servertest.Option, <-chan string) {
	t.Helper()
	texts := make(chan string, 100)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		texts <- gjson.GetBytes(body, "text").Str
		reply(w, r)
	}))
	t.Cleanup(server.Close)
	return func(s *servertest.Setup) {
		s.NotifyURL = " " + server.URL + "/services/hunter2\n"
		s.LogLevel = "debug"
	}, texts
}

func nextText(t *testing.T, texts <-chan string) string {
	t.Helper()
	select {
	case text := <-texts:
		return text
	case <-time.After(time.Minute):
		t.Fatal("the webhook got no message")
		return ""
	}
}

func TestApproversHearWhenAPlanWaitsAndWhenItEnds(t *testing.T) {
	t.Parallel()
	notifying, texts := chat(t, func(http.ResponseWriter, *http.Request) {})
	l := shared(t, sample(), second("high", oncall), notifying)
	person, approver := l.enrol(sim.Token), l.enrol(sim.OtherToken)
	routine := l.submit(l.routine("needs nobody else"))
	person.OK(person.Post("refuse", fields{"plan": routine}))

	refusedID := l.submit(l.risky())
	approver.OK(approver.Post("refuse", fields{"plan": refusedID, "reason": "not the shop"}))
	appliedID := l.submit(l.risky())
	person.Approve(appliedID)
	approver.Approve(appliedID)
	l.applied(appliedID)
	l.Stop()

	for _, want := range []struct{ news, id string }{
		{"waits for a second approver", refusedID},
		{"was refused by `" + oncall + "`", refusedID},
		{"waits for a second approver", appliedID},
		{"was applied", appliedID},
	} {
		text := nextText(t, texts)
		contains(t, text, "high-risk", "`"+secops+"`", want.news, origin+"/approve?plan="+want.id)
		if strings.Contains(text, "shop") || strings.Contains(text, "monitoring") {
			t.Errorf("the message tells of the diff: %s", text)
		}
	}
	if len(texts) > 0 {
		t.Errorf("there is also %q", <-texts)
	}
}

func TestAWebhookThatNeverAnswersDelaysNoPlan(t *testing.T) {
	t.Parallel()
	released := make(chan struct{})
	notifying, texts := chat(t, func(w http.ResponseWriter, r *http.Request) {
		select {
		case <-released:
			http.Redirect(w, r, r.URL.Path+"/moved", http.StatusTemporaryRedirect)
		case <-r.Context().Done():
			t.Error("the plan waited until the message timed out")
		}
	})
	l := shared(t, sample(), second("all", oncall), notifying)
	approver := l.enrol(sim.OtherToken)
	id := l.submit(l.routine("probing"))
	nextText(t, texts)
	approver.Approve(id)
	receipt := l.OK(tools.ApplyPlan, args{"plan_id": id})
	close(released)
	l.Stop()

	contains(t, l.Stderr(), "the webhook answered 307")
	if strings.Contains(l.Stderr()+receipt.Raw, "hunter2") {
		t.Errorf("the URL is in %s", l.Stderr())
	}
}
