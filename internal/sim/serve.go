package sim

import (
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

const maxRequestBytes = 16 << 20

// call is one request as a handler sees it.
type call struct {
	*Request
	user            User
	namespace, name string
	params          url.Values
}

// handler answers a call with the tenant locked.
type handler func(call) (Doc, error)

type reply struct {
	status int
	body   []byte
}

// ServeHTTP answers one request to the XC API.
func (t *Tenant) ServeHTTP(w http.ResponseWriter, r *http.Request) { t.mux.ServeHTTP(w, r) }

func (t *Tenant) routes() *http.ServeMux {
	handlers := map[catalog.Op]handler{
		catalog.Whoami:                    t.whoami,
		catalog.GetNamespace:              t.getNamespace,
		catalog.EvaluateAccess:            t.evaluateAccess,
		catalog.SecurityEvents:            t.search(Events),
		catalog.SecurityEventsScroll:      t.scroll(Events),
		catalog.SecurityEventsAggregation: t.aggregation(Events),
		catalog.Incidents:                 t.search(Incidents),
		catalog.IncidentsScroll:           t.scroll(Incidents),
		catalog.SuspiciousUsers:           t.search(SuspiciousUsers),
		catalog.SuspiciousUsersScroll:     t.scroll(SuspiciousUsers),
		catalog.AccessLogs:                t.search(AccessLogs),
		catalog.AccessLogsScroll:          t.scroll(AccessLogs),
		catalog.AccessLogsAggregation:     t.aggregation(AccessLogs),
		catalog.AuditLogs:                 t.search(AuditLogs),
		catalog.AuditLogsScroll:           t.scroll(AuditLogs),
		catalog.Alerts:                    t.activeAlerts,
		catalog.AlertsHistory:             t.alertHistory,
		catalog.AlertsHistoryScroll:       t.scroll(AlertHistory),
		catalog.FirewallMetrics:           t.firewallMetrics,
		catalog.ServiceGraph:              t.serviceGraph,
		catalog.ReleasedSignatures:        t.releasedSignatures,
		catalog.ActiveStagedSignatures:    t.stagedSignatures,
		catalog.StagedSignatureHits:       t.stagedSignatureHits,
		catalog.PolicyHits:                t.policyHits,
		catalog.DNSInfo:                   t.dnsInfo,
		catalog.DoSMitigationRules:        t.dosMitigationRules,
		catalog.ActiveServicePolicies:     t.activeServicePolicies,
		catalog.SetActiveServicePolicies:  t.audited(catalog.ActivePolicies, "Set", t.setActiveServicePolicies),
		catalog.APIEndpoints:              t.apiEndpoints,
		catalog.SuggestWAFExclusion:       t.suggestExclusion,
	}
	for _, kind := range catalog.Kinds() {
		handlers[kind.List()] = t.list(kind)
		handlers[kind.Get()] = t.get(kind)
		handlers[kind.Create()] = t.audited(kind, "Create", t.create(kind))
		handlers[kind.Replace()] = t.audited(kind, "Replace", t.replace(kind))
	}
	mux := http.NewServeMux()
	for _, op := range catalog.Ops() {
		mux.Handle(op.Method()+" "+op.Template(), t.serve(op, handlers[op]))
	}
	mux.Handle("/", t.serve("", func(call) (Doc, error) { return nil, refuse(http.StatusNotFound, "Not Found") }))
	return mux
}

func (t *Tenant) serve(op catalog.Op, h handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err != nil {
			refusalOf(err).reply().send(w)
			return
		}
		c := call{
			Request:   &Request{Op: op, Method: r.Method, URL: r.URL.RequestURI(), Body: body},
			namespace: r.PathValue("namespace"),
			name:      r.PathValue("name"),
			params:    r.URL.Query(),
		}
		if token, ok := strings.CutPrefix(r.Header.Get("Authorization"), "APIToken "); ok {
			c.Token = token
		}
		header, admitted := t.limiter.admit(op)
		c.OverLimit = !admitted
		t.addToJournal(c)
		if c.OverLimit {
			var noAnswer func() reply // the script has a status of its own
			tooManyRequests(header, t.latency()).play(r.Context(), w, noAnswer)
			return
		}
		script := t.faults.scriptFor(op, c.namespace)
		script.Delay += t.latency()
		script.play(r.Context(), w, func() reply { return t.answer(c, h) })
	}
}

func (t *Tenant) latency() time.Duration {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.options.Latency
}

func (t *Tenant) answer(c call, h handler) reply {
	doc, err := t.authenticated(c, h)
	if err != nil {
		return refusalOf(err).reply()
	}
	return reply{http.StatusOK, encode(doc)}
}

// authenticated locks the tenant, checks the call's token and role, and runs the handler.
func (t *Tenant) authenticated(c call, h handler) (Doc, error) {
	if c.writes() {
		t.mu.Lock()
		defer t.mu.Unlock()
	} else {
		t.mu.RLock()
		defer t.mu.RUnlock()
	}
	user, ok := t.users[c.Token]
	if !ok {
		return nil, refuse(http.StatusUnauthorized, "Invalid credentials")
	}
	if user.ReadOnly && c.writes() {
		return nil, refuse(http.StatusForbidden, "Forbidden")
	}
	c.user = user
	return h(c)
}

func (r reply) send(w http.ResponseWriter) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json")
	}
	w.WriteHeader(r.status)
	_, _ = w.Write(r.body) // a client that has left cannot be told
}
