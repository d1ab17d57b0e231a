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
		return sim.Doc{"sec_event_type": "waf_sec_event", "signatures": signatures, "req_path": path, "violation_rating": rating}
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
	return evidence.NewGatherer(view), evidence.On(logs.Last(evidence.Lookback, w.now), refs...)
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

//proves:evidence-crowd lowering: A crowd that customers could hide in is never taken as accounted for.
//proves:evidence-adds-up lowering: Evidence that does not add up to XC's own total is partial.
func TestABotnetIsSetAsideByWhatItSendsUnlessCustomersCouldHideInIt(t *testing.T) {
	t.Parallel()
	for rating, complete := range map[string]bool{"5": true, "3": false} {
		w := newWorld()
		for i := range 10_500 {
			w.events(1, address(1, i), injection, "/login", rating)
		}
		for i := range 10 {
			w.events(1, address(2, i), markup, "/login", "2")
			w.events(1, address(3, i), injection, "/notes", "2")
			w.events(1, address(4, i), injection, "/login", "2")
		}
		set, byClient := w.gather(t)
		if set.Complete() != complete || len(w.Requests()) > 15 {
			t.Errorf("rated %s: gaps %v after %d requests", rating, set.Gaps, len(w.Requests()))
		}
		for network := 2; network <= 4; network++ {
			if byClient[address(network, 9)] != 1 {
				t.Errorf("rated %s: the customers of network %d are hidden", rating, network)
			}
		}
		if complete && (len(set.Floods) != 1 || set.Floods[0].Clients != 10_500 || set.Floods[0].Signature != injection) {
			t.Errorf("floods %+v", set.Floods)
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

//proves:ordinary-carrier lowering: An address that carries a site is ordinary, whatever else it sent.
func TestOrdinaryClients(t *testing.T) {
	t.Parallel()
	w := newWorld()
	for i := range 150 { // more than XC lists
		w.visits(6, address(1, i), "shop", "200", false, 1)
	}
	const rare, office, branch, detected, scanner, stranger = "192.0.2.1", "192.0.2.2", "192.0.2.3", "192.0.2.4", "192.0.2.5", "192.0.2.6"
	w.visits(1, rare, "shop", "302", false, 1)
	w.visits(400, office, "shop", "200", false, 1)
	w.visits(40, branch, "intranet", "200", false, 1)
	w.visits(900, detected, "shop", "200", true, 1)
	w.visits(900, scanner, "shop", "404", false, 1)
	g, traffic := w.gatherer("intranet")
	standings := g.Standings(t.Context(), traffic, []string{rare, office, branch, detected, scanner, stranger})
	for client, want := range map[string][2]bool{rare: {true, false}, office: {true, true}, branch: {true, true}, detected: {}, scanner: {}, stranger: {}} {
		if s := standings[client]; !s.Known || s.Ordinary(false) != want[0] || s.Ordinary(true) != want[1] {
			t.Errorf("%s: %+v", client, s)
		}
	}

	w.Inject(sim.Fault{Op: catalog.AccessLogsAggregation, Status: http.StatusForbidden})
	g, traffic = w.gatherer()
	if s := g.Standings(t.Context(), traffic, []string{rare})[rare]; s.Known || len(g.View.Gaps()) == 0 {
		t.Errorf("unreadable logs gave %+v", s)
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
