package evidence_test

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/analysis/evidence"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/tenant"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

const injection, markup = "200002147", "200000098"

// A world is a tenant whose records hold only what gathering looks at. Each is
// older than those added before it.
type world struct {
	*sim.Tenant
	now     time.Time
	added   int
	pending map[sim.Source][]sim.Doc
}

func newWorld() *world {
	w := &world{Tenant: sim.New(), now: time.Now(), pending: map[sim.Source][]sim.Doc{}}
	w.AddNamespace("prod")
	return w
}

func (w *world) add(source sim.Source, n int, client string, doc func() sim.Doc) {
	for range n {
		w.added++
		d := doc()
		d["time"] = w.now.Add(-time.Minute - time.Duration(w.added)*5*time.Second).UTC().Format(time.RFC3339)
		d["req_id"], d["src_ip"] = fmt.Sprint(w.added), client
		if d["vh_name"] == nil {
			d["vh_name"] = "ves-io-http-loadbalancer-shop"
		}
		w.pending[source] = append(w.pending[source], d)
	}
}

func (w *world) events(n int, client, signature, path, rating string) {
	signatures := []any{sim.Doc{"id": signature}}
	w.add(sim.Events, n, client, func() sim.Doc {
		return sim.Doc{"sec_event_type": "waf_sec_event", "signatures": signatures, "req_path": path, "rsp_code": "200", "violation_rating": rating}
	})
}

func (w *world) visits(n int, client, site, status string, detected bool, rate float64) {
	w.add(sim.AccessLogs, n, client, func() sim.Doc {
		return sim.Doc{
			"vh_name": "ves-io-http-loadbalancer-" + site, "rsp_code": status, "rsp_code_details": "via_upstream",
			"has_sec_event": detected, "sample_rate": rate,
		}
	})
}

func (w *world) gatherer(sites ...string) (*evidence.Gatherer, evidence.Traffic) {
	for source, docs := range w.pending {
		w.AddRecords(source, "prod", docs...)
	}
	clear(w.pending)
	c := config.Config{BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"}, Timeout: time.Minute, MaxResponseBytes: 64 << 20}
	view := &tenant.View{XC: xc.NewClient(c, w.Transport(), "test").Reader(secret.New(sim.Token)), Now: w.now}
	refs := []object.Ref{{Namespace: "prod", Name: "shop"}}
	for _, site := range sites {
		refs = append(refs, object.Ref{Namespace: "prod", Name: site})
	}
	return evidence.For(view), evidence.On(logs.Last(evidence.Lookback, w.now), refs...)
}

func (w *world) gather(t *testing.T) (set evidence.Set[logs.Event], byClient map[string]int) {
	t.Helper()
	g, traffic := w.gatherer()
	set, err := g.WAFEvents(t.Context(), traffic)
	if err != nil {
		t.Fatal(err)
	}
	if set.Complete() != (len(g.View.Gaps()) == 0) {
		t.Errorf("complete is %v, and the view's gaps are %v", set.Complete(), g.View.Gaps())
	}
	byClient = map[string]int{}
	for _, s := range set.Samples {
		byClient[s.Record.IP] += s.Count
	}
	return set, byClient
}

func address(network, i int) string { return fmt.Sprintf("10.%d.%d.%d", network, i/250, i%250+1) }

//proves:evidence-flood lowering: An attacker's flood does not hide the customers that a change would hit.
func TestAFloodHidesNoCustomerAndCostsFewRequests(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	requests := map[int]int{}
	for _, each := range []int{500, 5000} {
		w := newWorld()
		for i := range 10 { // one after another, so that no page holds two
			w.events(each, address(1, i), injection, "/login", "5")
		}
		for i := range 30 {
			w.events(each/250, address(2, i), injection, "/login", "2")
		}
		set, byClient := w.gather(t)
		if !set.Complete() || len(byClient) != 40 || byClient[address(1, 9)] != each || byClient[address(2, 29)] != each/250 {
			t.Errorf("%d each: gaps %v, clients %v", each, set.Gaps, byClient)
		}
		requests[each] = len(w.Requests())
	}
	if requests[5000] > 20 || requests[5000] > 2*requests[500] {
		t.Errorf("requests by size: %v", requests)
	}
}

func TestEveryClientIsCountedExactlyOrTheSetIsPartial(t *testing.T) {
	slowtest.Skip(t)
	t.Parallel()
	for seed := range uint64(6) {
		random, w, want := rand.New(rand.NewPCG(seed, 1)), newWorld(), map[string]int{}
		if seed%3 == 0 {
			w.Set(sim.Options{MaxWindow: 24 * time.Hour})
		}
		for range 60 {
			client, n := address(1, random.IntN(25)), []int{1, 3, 20, 400}[random.IntN(4)]
			w.events(n, client, []string{injection, markup}[random.IntN(2)], "/", "3")
			want[client] += n
		}
		set, got := w.gather(t)
		if !set.Complete() || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("seed %d: gaps %v\n got %v\nwant %v", seed, set.Gaps, got, want)
		}
	}
}

func TestWhatElseAFloodingAddressDidIsRead(t *testing.T) {
	t.Parallel()
	w := newWorld()
	w.events(3000, "192.0.2.1", injection, "/login", "5")
	w.events(4, "192.0.2.1", markup, "/notes", "2")
	set, byClient := w.gather(t)
	notes := slices.DeleteFunc(set.Records(), func(e logs.Event) bool { return e.Path != "/notes" })
	if len(notes) != 4 || byClient["192.0.2.1"] != 3004 {
		t.Errorf("%d on /notes of %v", len(notes), byClient)
	}
	timeline := evidence.NewTimeline(set.Window)
	for _, s := range set.Samples {
		timeline.Add(s.Record.Time, s.Flood, s.Requests())
	}
	total := 0
	for _, p := range timeline.Periods() {
		total += p.Count
	}
	if total < 3003 || total > 3005 {
		t.Errorf("timeline %v", timeline.Periods())
	}
}

func TestABotnetHidesNoCustomerWhoDiffersInAnyWay(t *testing.T) {
	t.Parallel()
	for _, rating := range []string{"5", "3"} {
		w := newWorld()
		for i := range 5000 {
			w.events(1, address(1, i), injection, "/login", rating)
		}
		for i := range 10 {
			w.events(1, address(2, i), markup, "/login", "2")
			w.events(1, address(3, i), injection, "/notes", "2")
			w.events(1, address(4, i), injection, "/login", "2")
		}
		set, byClient := w.gather(t)
		if !set.Complete() || len(w.Requests()) > 15 || len(set.Samples) > 500 {
			t.Errorf("rated %s: gaps %v and %d samples after %d requests", rating, set.Gaps, len(set.Samples), len(w.Requests()))
		}
		for network := 2; network <= 4; network++ {
			if byClient[address(network, 9)] != 1 {
				t.Errorf("rated %s: the customers of network %d are hidden", rating, network)
			}
		}
		if len(set.Floods) != 1 || set.Floods[0].Records != 5000 || set.Floods[0].Signature != injection {
			t.Errorf("rated %s: floods %+v", rating, set.Floods)
		}
	}
}

func TestSamplesOfTwoCrowdsStandForEachInProportion(t *testing.T) {
	t.Parallel()
	w := newWorld()
	for i := range 4000 {
		w.events(1, address(1, i), injection, "/login", "3")
	}
	for i := range 1200 {
		w.events(1, address(2, i), markup, "/notes", "2")
	}
	set, _ := w.gather(t)
	bySignature := map[string]int{}
	for _, s := range set.Samples {
		bySignature[s.Record.Signatures[0].ID] += s.Count
	}
	if !set.Complete() || bySignature[injection] != 4000 || bySignature[markup] != 1200 {
		t.Errorf("gaps %v, counts %v", set.Gaps, bySignature)
	}
}

//proves:evidence-crowd lowering: A crowd with kinds of event that no sample has is never taken as accounted for.
//proves:evidence-adds-up lowering: Evidence that does not add up to XC's own total is partial.
func TestACrowdOfMoreKindsThanCanBeSampledIsIncomplete(t *testing.T) {
	t.Parallel()
	w := newWorld()
	for i := range 2600 {
		w.events(1, address(1, i), fmt.Sprint(200000001+i), "/login", "3")
	}
	if set, _ := w.gather(t); set.Complete() {
		t.Errorf("%d samples pass for all", len(set.Samples))
	}
}

func TestEveryRandomEndingGivesTheSameName(t *testing.T) {
	const alphabet = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	random := rand.New(rand.NewPCG(3, 4))
	for _, stem := range []string{"OpenIdConnect.nonce.", ".AspNetCore.OpenIdConnect.Nonce.", "oauth_state_"} {
		for range 300 {
			ending := make([]byte, 24)
			for i := range ending {
				ending[i] = alphabet[random.IntN(len(alphabet))]
			}
			name := stem + string(ending)
			if got := evidence.StableName(name); got != stem+"*" {
				t.Fatalf("%s is %s", name, got)
			}
		}
	}
}

func TestTheStableNameOfAnInput(t *testing.T) {
	for name, want := range map[string]string{
		"q": "q", "_pk_ref": "_pk_ref", "user-agent": "user-agent", "address2": "address2", "OptanonConsent": "OptanonConsent",
		"__RequestVerificationToken": "__RequestVerificationToken", "SAMLResponse": "SAMLResponse", "x-b3-traceid": "x-b3-traceid",
		"post[body_html]": "post[body_html]", "ai_session": "ai_session", "g-recaptcha-response": "g-recaptcha-response",

		"_pk_ref.1.a3f2":  "_pk_ref.*",
		"items[12][note]": "items[*",
		"wordpress_logged_in_5c016e8f0f95f039102cbe8366c5c7f3":           "wordpress_logged_in_*",
		".AspNetCore.Correlation.Xq3-vT9kLw0aZ_8rB2mYc7PdNe5HsUj1GfKoE4": ".AspNetCore.Correlation.*",
		"SSESS9f86d081884c7d659a2feaa0c55ad015":                          "SSESS*",
		"a81f3c9e77d0_state":                                             "*_state",
	} {
		if got := evidence.StableName(name); got != want {
			t.Errorf("%s is %s, want %s", name, got, want)
		}
	}
}

func TestAFailureMidwayLeavesWhatWasReadAndSaysSo(t *testing.T) {
	t.Parallel()
	w := newWorld()
	w.events(2500, "192.0.2.1", injection, "/login", "5")
	w.Inject(sim.Fault{Op: catalog.SecurityEventsAggregation, Status: http.StatusForbidden})
	if set, byClient := w.gather(t); set.Complete() || byClient["192.0.2.1"] != logs.PageSize {
		t.Errorf("gaps %v, clients %v", set.Gaps, byClient)
	}
}

func TestAccessLogsAreScaledByTheirSampling(t *testing.T) {
	t.Parallel()
	for _, times := range []int{1, 100} { // within one page, and beyond it
		w := newWorld()
		w.visits(13*times, "192.0.2.1", "shop", "200", false, 1)
		w.visits(2*times, "192.0.2.2", "shop", "200", false, 0.1)
		g, traffic := w.gatherer()
		got, err := logs.CountRequests(t.Context(), g.View.XC, traffic.Scopes()[0], logs.Breakdown{By: []string{"src_ip"}, Step: time.Hour})
		inTimeline := 0
		for _, p := range got.Timeline {
			inTimeline += p.Count
		}
		want := []logs.Group{{Value: "192.0.2.2", Count: 20 * times}, {Value: "192.0.2.1", Count: 13 * times}}
		if err != nil || got.AtLeast || got.Total != 33*times || got.Records != 15*times || inTimeline != got.Total || !slices.Equal(got.Groups["src_ip"], want) {
			t.Errorf("times %d: %+v, %v", times, got, err)
		}
	}

	w := newWorld()
	w.add(sim.AccessLogs, 600, "192.0.2.1", func() sim.Doc { return sim.Doc{} })
	g, traffic := w.gatherer()
	if got, err := logs.CountRequests(t.Context(), g.View.XC, traffic.Scopes()[0], logs.Breakdown{}); err != nil || !got.AtLeast || got.Total != 600 {
		t.Errorf("without rates: %+v, %v", got, err)
	}
}
