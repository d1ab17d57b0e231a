package logs_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"net/netip"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
)

const uuid = "7c1f4e52-9b0a-4d37-8e61-2f5a90c3d8b4"

// A world is a simulated tenant, and the last day of its namespace prod.
type world struct {
	*sim.Tenant
	reader *xc.Reader
	scope  logs.Scope
}

func newWorld(visits ...sim.Visit) world {
	w := world{Tenant: sim.New(), scope: logs.Scope{Namespaces: []string{"prod"}, Window: logs.Last(logs.Day, time.Now())}}
	w.AddNamespace("prod")
	var events []sim.Doc
	for _, v := range visits {
		events = append(events, v.WAFEvent())
	}
	w.AddRecords(sim.Events, "prod", events...)
	return w.showingValues(false)
}

func (w world) showingValues(show bool) world {
	c := config.Config{
		BaseURL: &url.URL{Scheme: "https", Host: sim.Host}, Namespaces: []string{"prod"},
		Timeout: time.Minute, MaxResponseBytes: 64 << 20, ShowValues: show,
	}
	w.reader = xc.NewClient(c, w.Transport(), "test").Reader(secret.New(sim.Token))
	return w
}

// typed reads "field op value".
func typed(text string) logs.Filter {
	words := strings.SplitN(text, " ", 3)
	return logs.Filter{Field: words[0], Op: logs.Op(words[1]), Value: words[2]}
}

// total returns how many events pass the filters, on which a search and a count must agree.
func (w world) total(t *testing.T, filters ...logs.Filter) (int, error) {
	t.Helper()
	scope := w.scope.Where(filters...)
	found, err := logs.Events.Search(t.Context(), w.reader, scope, 1)
	if err != nil {
		return 0, err
	}
	counts, err := logs.Events.Count(t.Context(), w.reader, scope, logs.Breakdown{})
	if counts.Total != found.Total || len(found.Gaps) > 0 {
		t.Errorf("%.80v: a search finds %d with gaps %v, and a count %d", filters, found.Total, found.Gaps, counts.Total)
	}
	return found.Total, err
}

func onPaths(paths string) []sim.Visit {
	var visits []sim.Visit
	for path := range strings.FieldsSeq(paths) {
		visits = append(visits, sim.Visit{Path: path, UserAgent: "Mozilla/5.0 (X11) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120"})
	}
	return visits
}

func everydaySite() world {
	visits := onPaths(`/login /logout /wp-login.php /wp-admin/x.php /api/v1/orders/1042 /api/v1/keys/5f4dcc3b5aa765d61d8327deb882cf99
		/main.js /cart;jsessionid=Z /${jndi:ldap} /faq /faq/2 /faqs /a^b /a"b /u/@me /%2e%2e/etc/passwd /backup-` + uuid + `.sql`)
	return newWorld(append(visits, sim.Visit{Path: "/", UserAgent: "Curl/8.5"}, sim.Visit{Path: "/", UserAgent: "Googlebot/2.1"})...)
}

func TestEverydayFiltersGiveXCsExactTotal(t *testing.T) {
	w := everydaySite()
	for filter, want := range map[string]int{
		"path contains login": 2, "path contains admin": 1, "path contains jndi": 1, "path contains .sql": 1,
		"path prefix /api/v1": 2, "path contains /api/v1": 2, "path prefix /wp-": 2, "path contains /wp-": 2, "path contains wp-login": 1,
		"path contains %2e%2e": 1, "path contains etc/passwd": 1, "path contains /@": 1, "path contains jsessionid=": 1,
		"path eq /api/v1/keys/[masked]": 1, "path ne /cart;jsessionid=[masked]": 18, "path eq /a^b": 1, "path in /faq,/u/@me": 2,
		"path regex /api/v[0-9]+/orders/[0-9]+": 1, `path regex .*\.(php|js)`: 3, `path regex /faq/\d+`: 1, "path regex ^/logo": 1,
		`path regex (?i)\.SQL$`: 1, "path regex /(?:login|faq)": 2, "path not_regex /api/.*": 17, "path regex .*/[0-9a-f]{32}": 1,
		"user_agent contains curl": 1, "user_agent contains bot": 1, "user_agent regex (?i).*curl.*": 1, "user_agent regex (?i).*(curl|wget|google).*": 2,
		"user_agent not_in Mozilla/5.0 (X11) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120,Curl/8.5": 1,
	} {
		if got, err := w.total(t, typed(filter)); err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", filter, got, err, want)
		}
	}
}

func TestARefusedFilterComesWithOneThatWorks(t *testing.T) {
	w := everydaySite()
	for filter, want := range map[string]int{
		"path contains 1042": 1, "path prefix /faq/2": 1, "path contains x.php": 1, "path not_regex .*me": 18, `path eq /a"b`: 2,
		"path regex /a\\^b": 2, "user_agent contains Chrome/120": 17, `user_agent regex Mozilla/5\.0\s.*`: 17,
	} {
		got, err := w.total(t, typed(filter))
		if err != nil {
			_, instead, _ := strings.Cut(err.Error(), "use op ")
			op, value, _ := strings.Cut(instead, " with value ")
			got, err = w.total(t, logs.Filter{Field: typed(filter).Field, Op: logs.Op(op), Value: value})
		}
		if err != nil || got != want {
			t.Errorf("%s: got %d, %v; want %d", filter, got, err, want)
		}
	}
}

//proves:filter-words secrets: A filter cannot ask for a masked token a character at a time
func TestNoFilterTakesATokenApart(t *testing.T) {
	w := newWorld(sim.Visit{Path: "/files/5f4dcc3b5aa765d61d8327deb882cf99", UserAgent: "App/1 token=hunter2"})
	for _, filter := range []string{
		"path prefix /files/5", "path prefix /files/abc", "path contains f99", "path contains dcc3", "path regex /files/5.*", "path not_regex .*9",
		"path regex /files/[0-7].*", "path regex /files/[^5].*", "path regex /files/.f.*", "path regex /files/5+.*", "path regex /files/5-*f.*",
		"path regex /files/(5|login).*", "path regex /files/5?[a-f].*", "path regex /files/[0-9a-f]{31}9", "path regex /files/5f4d(cc){1,2}[0-9].*",
		"path eq /files/5[masked]", "path in /,/files/5[masked]", "path prefix /files/[masked]9", "path regex .*ap.*",
		"user_agent contains n=h", "user_agent regex .*=hun.*", "user_agent prefix App/1 token=h",
	} {
		if _, err := w.total(t, typed(filter)); !fault.Is(err, fault.InvalidArgument) {
			t.Errorf("%s: got %v", filter, err)
		}
	}
	if sent := w.Requests(); len(sent) > 0 {
		t.Errorf("XC was sent %s", sent[0].Body)
	}
	if got, err := w.showingValues(true).total(t, typed("path prefix /files/5")); err != nil || got != 1 {
		t.Errorf("with values shown: got %d, %v", got, err)
	}
}

//proves:filter-guesses secrets: One call cannot make many guesses at a masked token
func TestOneCallMakesFewGuesses(t *testing.T) {
	w := newWorld()
	for _, filters := range [][]logs.Filter{
		{typed("path regex .*(qwer|asdf).*")},
		{typed("path not_regex .*qwer.*"), typed("path not_regex .*asdf.*")},
		{typed("path regex .*/4829[1-7][1-7]"), typed("path not_regex .*/4830[1-7]")},
	} {
		if _, err := w.total(t, filters...); !fault.Is(err, fault.InvalidArgument) {
			t.Errorf("%v: got %v", filters, err)
		}
	}
}

func TestNoQueryHoldsAPartOfAToken(t *testing.T) {
	const token = "QXZJKQWZXQJVKWZQ9XJ7"
	w := newWorld(sim.Visit{Path: "/files/" + token + ".sql"}).showingValues(true)
	for _, filter := range []logs.Filter{
		typed("path contains .sql"), typed("path not_regex .*files.*"), typed("path eq /files/" + token), typed("path regex /files/" + token + ".*"),
		logs.Like("path", "/files/"+token), logs.Like("user_agent", "App token="+token), logs.StartsWith("path", "/files/"+token),
		logs.PathsUnder("/files/" + token), logs.PathsUnder("/files/" + token[:2]),
	} {
		_, _ = w.total(t, filter) // some are refused
	}
	for _, r := range w.Requests() {
		var body struct{ Query string }
		_ = json.Unmarshal(r.Body, &body) // a GET has none
		if strings.Contains(strings.ReplaceAll(body.Query, "[qQ]", ""), "Q") {
			t.Errorf("XC was sent %s", body.Query)
		}
	}
}

func TestLongListsAreSplitAndStillAddUp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var visits []sim.Visit
	values := map[string][]string{}
	for i := range 300 {
		v := sim.Visit{
			Time:         time.Now().Add(-time.Duration(1+i/2) * time.Minute),
			ID:           fmt.Sprintf("%s%012d", uuid[:24], i),
			ClientIP:     fmt.Sprintf("2001:db8:%x:%x::%x", 1+random.IntN(0xfffe), 1+random.IntN(0xfffe), i+1),
			LoadBalancer: fmt.Sprintf("%x-storefront-production", random.Uint32()),
			Signatures:   []sim.Signature{{ID: fmt.Sprint(200000000 + random.IntN(1e8))}, {ID: "299999999"}},
		}
		visits = append(visits, v)
		values["src_ip"] = append(values["src_ip"], v.ClientIP)
		values["load_balancer"] = append(values["load_balancer"], v.LoadBalancer)
		values["signature_id"] = append(values["signature_id"], v.Signatures[0].ID)
	}
	w := newWorld(visits...)
	for field, all := range values {
		for _, n := range []int{24, 50, 250} {
			filter := logs.AnyOf(field, all[:n]...)
			if got, err := w.total(t, filter); err != nil || got != n {
				t.Errorf("%d values of %s: got %d, %v", n, field, got, err)
			}
			filter.Op = logs.NotIn
			if got, err := w.total(t, filter); err != nil || got != len(all)-n {
				t.Errorf("all but %d values of %s: got %d, %v", n, field, got, err)
			}
		}
	}
	// Every event has the last signature, and most have one of the others too.
	if got, err := w.total(t, logs.AnyOf("signature_id", append(values["signature_id"][:250], "299999999")...)); err != nil || got != 300 {
		t.Errorf("overlapping signatures: got %d, %v", got, err)
	}

	scope := w.scope.Where(logs.AnyOf("src_ip", values["src_ip"][:250]...))
	counts, err := logs.Events.Count(t.Context(), w.reader, scope, logs.Breakdown{By: []string{"method"}})
	if err != nil {
		t.Fatal(err)
	}
	if want := (logs.Group{Value: "GET", Count: 250, Clients: 250}); counts.Clients != 250 || counts.Merged || counts.Groups["method"][0] != want {
		t.Errorf("got %d clients (merged: %t) and %v", counts.Clients, counts.Merged, counts.Groups)
	}
	seen := map[string]int{}
	page, err := logs.Events.Search(t.Context(), w.reader, scope, 99)
	for err == nil {
		for _, e := range page.Records {
			seen[e.ID]++
		}
		cursor := page.Cursor(len(page.Records))
		if cursor == "" {
			break
		}
		page, err = logs.Events.Resume(t.Context(), w.reader, scope, 99, cursor, logs.Day)
	}
	for _, v := range visits[:250] {
		if err != nil || seen[v.ID] != 1 {
			t.Fatalf("%s came %d times: %v", v.ID, seen[v.ID], err)
		}
	}
}

func TestAPrefixFindsExactlyItsAddresses(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var addresses []netip.Addr
	var visits []sim.Visit
	for i := range 300 {
		bytes := [16]byte{0x20, 0x01, 0x0d, 0xb8}
		for j := 4; j < len(bytes); j++ {
			bytes[j] = []byte{0, 0, 0, 0, 0, 1, 0x1a}[random.IntN(7)] // runs of zeros are left out in writing
		}
		address := netip.AddrFrom16(bytes)
		if i%3 == 0 {
			address = netip.AddrFrom4([4]byte{10, byte(random.IntN(2)), byte(random.IntN(12)), byte(random.IntN(256))})
		}
		addresses = append(addresses, address)
		visits = append(visits, sim.Visit{ClientIP: address.String()})
	}
	w := newWorld(visits...)
	for i, address := range addresses[:90] {
		prefix := netip.PrefixFrom(address, random.IntN(address.BitLen()))
		if i%3 == 1 {
			prefix = netip.PrefixFrom(address, 64)
		}
		want := 0
		for _, a := range addresses {
			if prefix.Contains(a) {
				want++
			}
		}
		counts, err := logs.Events.Count(t.Context(), w.reader, w.scope.Where(logs.Is("src_ip", prefix.String())), logs.Breakdown{})
		if err != nil || counts.Total != want {
			t.Fatalf("%s: %s gives %d, %v; want %d", prefix, counts.Query, counts.Total, err, want)
		}
	}
}

func TestPathsThatDifferOnlyByATokenAreOneGroup(t *testing.T) {
	w := newWorld(onPaths("/keys/" + uuid + " /keys/5f4dcc3b5aa765d61d8327deb882cf99")...)
	counts, err := logs.Events.Count(t.Context(), w.reader, w.scope, logs.Breakdown{By: []string{"path"}})
	if groups := counts.Groups["path"]; err != nil || len(groups) != 1 || groups[0].Value != "/keys/[masked]" || groups[0].Count != 2 {
		t.Errorf("got %v, %v", groups, err)
	}
}

func TestNoValueOutOfARecordMakesASearchFail(t *testing.T) {
	paths := []string{"/" + strings.Repeat(".", 900), strings.Repeat("/page", 600), `/"\^[]{}`, strings.Repeat("/"+uuid+"/x", 40), "/@&~<1-2>#"}
	w := newWorld(onPaths(strings.Join(paths, " ") + " /other")...)
	for want, scope := range map[int]logs.Scope{len(paths): w.scope.Among(logs.ByPath, paths...), 1: w.scope.Except(logs.ByPath, paths...)} {
		if counts, err := logs.Events.Count(t.Context(), w.reader, scope, logs.Breakdown{}); err != nil || counts.Total != want {
			t.Errorf("got %d, %v; want %d", counts.Total, err, want)
		}
	}
}

func TestAScrollIsOpenedOnlyToPage(t *testing.T) {
	w := newWorld()
	w.AddCopies(sim.Events, "prod", sim.Visit{}.WAFEvent(), 600, func(i int) sim.Copy {
		return sim.Copy{Time: time.Now().Add(-time.Duration(1+i) * time.Minute)}
	})
	scrolls := func() (opened int) {
		for _, r := range w.Requests() {
			opened += strings.Count(string(r.Body), `"scroll":true`)
		}
		return opened
	}
	_, searchErr := logs.Events.Search(t.Context(), w.reader, w.scope, 100)
	_, readErr := logs.Events.Read(t.Context(), w.reader, w.scope, 550)
	if searchErr != nil || readErr != nil || scrolls() != 0 {
		t.Errorf("single pages opened %d scrolls: %v, %v", scrolls(), searchErr, readErr)
	}
	all, err := logs.Events.Read(t.Context(), w.reader, w.scope, 1000)
	if err != nil || len(all.Records) != 600 || scrolls() != 1 {
		t.Errorf("read %d records with %d scrolls: %v", len(all.Records), scrolls(), err)
	}
}

func TestRequestsAreEstimatedWhenTheSampleRateVaries(t *testing.T) {
	slowtest.Skip(t)
	const minutes = 1400
	random := rand.New(rand.NewPCG(1, 2))
	for name, c := range map[string]struct {
		perMinute float64
		rate      func(minute int) float64
	}{
		"with the time of day": {100, func(minute int) float64 { return 0.025 + 0.015*math.Sin(float64(minute)/200) }},
		"at random":            {100, func(int) float64 { return 0.01 + 0.03*random.Float64() }},
		"on a busy site":       {600, func(minute int) float64 { return 0.01 + 0.03*float64(minute)/minutes }},
	} {
		w := newWorld()
		var sent, errors float64
		for minute := 0; minute < minutes; minute += 5 {
			v := sim.Visit{Time: time.Now().Add(-time.Duration(1+minute) * time.Minute), SampleRate: math.Round(c.rate(minute)*1e4) / 1e4}
			records := math.Round(5 * c.perMinute * v.SampleRate)
			sent += records / v.SampleRate
			if minute > 1000 {
				v.Status = 503
				errors += records / v.SampleRate
			}
			w.AddCopies(sim.AccessLogs, "prod", v.AccessLog(), int(records), func(int) sim.Copy { return sim.Copy{} })
		}
		got, err := logs.CountRequests(t.Context(), w.reader, w.scope, logs.Breakdown{By: []string{"status"}})
		if err != nil {
			t.Fatal(err)
		}
		gotErrors := got.Groups["status"][1].Count
		t.Logf("%s: %d for %.0f requests, and %d for %.0f errors, in %d requests to XC", name, got.Total, sent, gotErrors, errors, len(w.Requests()))
		if got.AtLeast || math.Abs(float64(got.Total)/sent-1) > 0.1 || math.Abs(float64(gotErrors)/errors-1) > 0.1 {
			t.Errorf("%s: the estimate is over 10%% off, or only a lower bound (%t)", name, got.AtLeast)
		}
	}
}

func TestASampledSecurityEventIsWeighed(t *testing.T) {
	for rate, want := range map[string]float64{"0.100000": 10, "1.000000": 1, "": 1} {
		if got := logs.Events.Decode(sim.Doc{"sample_rate": rate}).Weight(); got != want {
			t.Errorf("at the rate %q an event stands for %v", rate, got)
		}
	}
	w := newWorld()
	event := sim.Visit{Signatures: []sim.Signature{{ID: "200000001"}}}.WAFEvent()
	w.AddRecords(sim.Events, "prod", event)
	event["sample_rate"] = "0.100000"
	w.AddRecords(sim.Events, "prod", event)
	got, err := logs.CountEvents(t.Context(), w.reader, w.scope, logs.Breakdown{By: []string{"signature_id"}})
	if want := (logs.Group{Value: "200000001", Count: 11, Clients: 1}); err != nil || got.Total != 11 || got.Groups["signature_id"][0] != want {
		t.Errorf("got %d events in %v, %v", got.Total, got.Groups, err)
	}
}

func TestWritesAreFoundUnderBothSpellingsOfTheirPath(t *testing.T) {
	w := newWorld()
	for _, root := range []string{"/api/config", "/public"} {
		w.AddRecords(sim.AuditLogs, "prod", sim.Doc{"method": "PUT", "rsp_code": "200", "req_path": root + "/namespaces/prod/app_firewalls/waf"})
	}
	found, err := logs.WriteSearch{Namespace: "prod", Window: w.scope.Window}.Read(t.Context(), w.reader, 10)
	if err != nil || len(found.Records) != 2 || found.Records[0].Target != found.Records[1].Target || found.Records[0].Target.Kind != catalog.AppFirewall {
		t.Errorf("got %v, %v", found.Records, err)
	}
}
