package sim

import (
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

// outageAge is how long ago the portal's origin pool was given a wrong port.
const outageAge = 3 * time.Hour

// A week invents the sample company's log records for the seven days before now.
type week struct {
	now     time.Time
	rand    *rand.Rand
	records map[logID][]Doc
	visits  map[string][]Visit // by namespace
}

type logID struct {
	source    Source
	namespace string
}

// The violation ratings of the sample's events. XC rates from 1 to 5, and 5 is surely an attack.
const (
	ratingLow    = 2
	ratingMedium = 3
	ratingAttack = 5
)

// site is a load balancer and what its visitors ordinarily ask for.
type site struct {
	namespace string
	visit     Visit
	perDay    int // access log records, which are sampled
	requests  []string
}

var (
	shop = site{
		namespace: "prod",
		visit:     Visit{LoadBalancer: "shop", SampleRate: 0.1},
		perDay:    48,
		requests:  []string{"GET /", "GET /products", "GET /products/42", "GET /search", "POST /cart", "GET /checkout", "GET /static/app.js"},
	}
	api = site{
		namespace: "prod",
		visit:     Visit{LoadBalancer: "api", SampleRate: 0.1},
		perDay:    36,
		requests:  []string{"GET /v1/orders", "POST /v1/orders", "GET /v1/users/17", "GET /v1/notes", "POST /v1/login"},
	}
	portal = site{
		namespace: "prod",
		visit:     Visit{LoadBalancer: "portal"},
		perDay:    24,
		requests:  []string{"GET /", "GET /dashboard", "GET /reports", "POST /uploads/invoice"},
	}
	legacy  = site{namespace: "prod", visit: Visit{LoadBalancer: "legacy"}, perDay: 8, requests: []string{"GET /", "GET /catalog.php"}}
	preview = site{
		namespace: "staging",
		visit:     Visit{LoadBalancer: "preview", Domain: "shop.staging.example.com", SampleRate: 0.1},
		perDay:    24,
		requests:  []string{"GET /", "GET /products", "POST /cart"},
	}
	ledger = site{namespace: "finance", visit: Visit{LoadBalancer: "ledger"}, perDay: 4, requests: []string{"GET /", "GET /invoices"}}
)

func newWeek(now time.Time) *week {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // the week must be the same on every run
	return &week{now: now, rand: random, records: map[logID][]Doc{}, visits: map[string][]Visit{}}
}

// writeTo makes up the whole week, and logs it in t.
func (w *week) writeTo(t *Tenant) {
	for _, s := range []site{shop, api, portal, legacy, preview, ledger} {
		w.ordinaryTraffic(s)
	}
	w.falsePositives()
	w.attacks()
	w.nonWAFEvents()
	w.outage()
	w.browsing()
	w.suspiciousUsers()
	w.changes(t)
	w.alerts(t)
	w.discoveries(t)
	w.newSignature()
	w.workingExclusion()
	w.flood(t)
	for _, namespace := range slices.Sorted(maps.Keys(w.visits)) {
		t.Send(namespace, w.visits[namespace]...)
	}
	for id, docs := range w.records {
		t.addRecords(id.source, id.namespace, docs...)
	}
}

func (w *week) add(source Source, namespace string, doc Doc) {
	id := logID{source, namespace}
	w.records[id] = append(w.records[id], doc)
}

// randomDuration returns a duration from shortest up to longest.
func (w *week) randomDuration(shortest, longest time.Duration) time.Duration {
	return shortest + time.Duration(w.rand.Int64N(int64(longest-shortest)))
}

// visit starts a request, given as "METHOD /path?query", made age ago.
func (w *week) visit(s site, age time.Duration, clientIP, request string) Visit {
	v := s.visit
	v.Time = w.now.Add(-age).Truncate(time.Millisecond)
	v.ClientIP = clientIP
	v.Method, v.Path, _ = strings.Cut(request, " ")
	v.Path, v.Query, _ = strings.Cut(v.Path, "?")
	v.Duration = w.randomDuration(20*time.Millisecond, 180*time.Millisecond).Truncate(time.Microsecond)
	// The last character of the address picks the country and the network, so each client keeps its own.
	last := int(clientIP[len(clientIP)-1])
	v.Country = []string{"US", "DE", "GB", "FR", "IE"}[last%5]
	v.ASN = 64496 + last%4
	if strings.HasPrefix(clientIP, "203.0.113.") { // the attackers' network
		v.Country = "NL"
		v.ASN = 64510
		v.UserAgent = "python-requests/2.32.3"
		v.JA4 = "t13d1812h1_9b7e5d1c3f0a_1e2a42d68c0f"
	}
	return v
}

// customer returns the address of a random ordinary customer.
func (w *week) customer() string { return "192.0.2." + strconv.Itoa(32+w.rand.IntN(150)) }

func (w *week) ordinaryTraffic(s site) {
	gap := day / time.Duration(s.perDay)
	for i := range 7 * s.perDay {
		age := w.randomDuration(time.Duration(i)*gap+time.Minute, time.Duration(i+1)*gap)
		v := w.visit(s, age, w.customer(), s.requests[w.rand.IntN(len(s.requests))])
		switch {
		case v.LoadBalancer == "portal" && age < outageAge:
			continue
		case i%40 == 39:
			v.Method = http.MethodGet
			v.Path = "/favicon.ico"
			v.Status = http.StatusNotFound
		}
		w.send(s, v)
	}
}

func (w *week) send(s site, v Visit) { w.visits[s.namespace] = append(w.visits[s.namespace], v) }

// sendWithSignatures sends a visit in which a firewall would find the signatures.
func (w *week) sendWithSignatures(s site, v Visit, rating int, signatures ...Signature) {
	v.Signatures = signatures
	v.Rating = rating
	v.SampleRate = 1
	w.send(s, v)
}

// falsePositives has customers trip the WAF with a street on shop, and with a link on api.
func (w *week) falsePositives() {
	const (
		street  = "parameter (street)"
		address = "street=12 O'Connor Row, Unit 4 or 5"
	)
	apostrophe := []Signature{
		{ID: "200002147", Name: "SQL-INJ expressions like \"or 1=1\" (3)", Context: street, Accuracy: "medium_accuracy", Match: address},
		{ID: "200002476", Name: "SQL-INJ expressions like \"' or 1 --\"", Context: street, Accuracy: "medium_accuracy", Match: address},
		{ID: "200002835", Name: "SQL-INJ quote followed by a keyword", Context: street, Accuracy: "medium_accuracy", Match: address, State: "AutoSuppressed"},
	}
	v := w.visit(shop, 2*time.Hour, "198.51.100.10", "POST /checkout/address")
	v.ID = FalsePositiveID
	w.sendWithSignatures(shop, v, ratingMedium, apostrophe...)
	for i := range 40 {
		v := w.visit(shop, w.randomDuration(time.Hour, 6*day), "198.51.100."+strconv.Itoa(11+i%25), "POST /checkout/address")
		w.sendWithSignatures(shop, v, ratingMedium, withNumber(apostrophe, "12", 13+i%25)...)
	}

	markup := Signature{
		ID: "200001475", Name: "XSS HTML tag with a link (Parameter)", Context: "parameter (body)",
		AttackType: "ATTACK_TYPE_CROSS_SITE_SCRIPTING", Accuracy: "medium_accuracy", Match: `body=See <a href="/orders/88">the order</a>`,
	}
	v = w.visit(api, 90*time.Minute, "198.51.100.100", "POST /v1/notes")
	v.ID = WouldBlockID
	w.sendWithSignatures(api, v, ratingMedium, markup)
	for i := range 60 {
		v := w.visit(api, w.randomDuration(time.Hour, 6*day), "198.51.100."+strconv.Itoa(101+i%30), "POST /v1/notes")
		w.sendWithSignatures(api, v, ratingMedium, withNumber([]Signature{markup}, "88", 89+i)...)
	}
}

// withNumber returns the signatures as another customer trips them, with a number of their own.
func withNumber(signatures []Signature, number string, own int) []Signature {
	signatures = slices.Clone(signatures)
	for i := range signatures {
		signatures[i].Match = strings.Replace(signatures[i].Match, number, strconv.Itoa(own), 1)
	}
	return signatures
}

// browsing gives each customer with a false positive one ordinary request.
func (w *week) browsing() {
	for i := range 26 {
		w.send(shop, w.visit(shop, time.Duration(3+5*i)*time.Hour, "198.51.100."+strconv.Itoa(10+i), "GET /checkout"))
	}
	for i := range 31 {
		w.send(api, w.visit(api, time.Duration(3+4*i)*time.Hour, "198.51.100."+strconv.Itoa(100+i), "GET /v1/notes"))
	}
}

type attack struct {
	request   string
	signature Signature
}

// knownAttacks are what the attacker and the scanners send.
func knownAttacks() []attack {
	const (
		traversal = "ATTACK_TYPE_PATH_TRAVERSAL"
		execution = "ATTACK_TYPE_COMMAND_EXECUTION"
	)
	return []attack{
		{"GET /search?q=1 UNION SELECT name FROM users", Signature{ID: "200000073", Name: "SQL-INJ UNION SELECT (Parameter)", Context: "parameter (q)"}},
		{"GET /download?file=../../../../etc/passwd", Signature{ID: "200003909", Name: "/etc/passwd access (Parameter)", Context: "parameter (file)", AttackType: traversal}},
		{"GET /static/../../../etc/shadow", Signature{ID: "200007029", Name: "Directory Traversal attempt \"../\" (URI)", AttackType: traversal}},
		{"GET /status?host=;id", Signature{ID: "200003041", Name: "id execution attempt (Parameter)", Context: "parameter (host)", AttackType: execution}},
		{"GET /products?sort=<script>alert(1)</script>", Signature{ID: "200000098", Name: "XSS script tag (Parameter)", Context: "parameter (sort)", AttackType: "ATTACK_TYPE_CROSS_SITE_SCRIPTING"}},
		{"GET /.env", Signature{ID: "200010038", Name: "Environment file access", AttackType: "ATTACK_TYPE_PREDICTABLE_RESOURCE_LOCATION"}},
	}
}

func (w *week) attacks() {
	launch := func(s site, v Visit, a attack) {
		a.signature.Match = a.request
		v.Bot = Bot{Class: "suspicious", Name: "python-requests", Type: "HTTP Library"}
		w.sendWithSignatures(s, v, ratingAttack, a.signature)
	}
	attacks := knownAttacks()
	v := w.visit(shop, 45*time.Minute, AttackerIP, attacks[0].request)
	v.ID = AttackID
	launch(shop, v, attacks[0])
	for _, a := range attacks {
		for _, s := range []site{shop, shop, api, portal, legacy} {
			launch(s, w.visit(s, w.randomDuration(outageAge, 9*time.Hour), AttackerIP, a.request), a)
		}
	}
	for i := range 36 { // scanners come back to the same few tricks all week
		s := []site{shop, api, portal}[i%3]
		a := attacks[i/3%len(attacks)]
		launch(s, w.visit(s, w.randomDuration(outageAge, 6*day), "203.0.113."+strconv.Itoa(20+i/18), a.request), a)
	}
	launch(ledger, w.visit(ledger, 5*time.Hour, AttackerIP, attacks[5].request), attacks[5])
}

// nonWAFEvents logs the security events that do not come from the WAF.
func (w *week) nonWAFEvents() {
	for i := range 12 {
		v := w.visit(shop, w.randomDuration(time.Hour, 6*day), "203.0.113."+strconv.Itoa(129+i%3), "POST /login")
		if i == 0 {
			v.ID = PolicyBlockID
			v.Time = w.now.Add(-70 * time.Minute)
		}
		v.SampleRate = 1
		w.send(shop, v)
	}
	for range 5 {
		v := w.visit(api, w.randomDuration(time.Hour, 6*day), w.customer(), "GET /v1/orders").withDefaults()
		w.add(Events, api.namespace, v.event("api_sec_event", "OpenAPI Validation Failure", Doc{
			"action": "allow", "recommended_action": "", "api_endpoint": v.Path, "signatures": []any{},
			"oas_req_status": "OpenAPIViolation", "oas_rsp_status": "OpenAPIValidationSuccessful",
			"violations": []any{Doc{"context": "Request", "description": "Query parameter is not an integer", "field": "page", "property": "Query", "value": "last"}},
		}))
	}
}

// outage makes the portal fail every request since its pool was changed.
func (w *week) outage() {
	for age := outageAge - time.Minute; age > time.Minute; age -= 4 * time.Minute {
		v := w.visit(portal, age, w.customer(), portal.requests[w.rand.IntN(len(portal.requests))])
		v.Status = http.StatusServiceUnavailable
		v.Details = "upstream_reset_before_response_started{connection_failure}"
		v.Flags = "UF"
		w.send(portal, v)
	}
}
