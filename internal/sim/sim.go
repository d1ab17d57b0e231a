// Package sim is a simulated F5 Distributed Cloud (XC) tenant. It follows the
// published API rather than our client, awkward parts included: a Replace is
// total, unknown members vanish in silence, and most mistakes in a query get an
// empty 200. It keeps its state in memory and opens no connection.
//
// It also has a data plane. Decide says what the stored configuration does to a
// Visit, Send logs the outcome as XC would, and AddCopies fills a log in bulk.
//
// Its terms:
//   - A visit is one request to a load balancer. A call is one request to XC's API.
//   - An address is an object's kind, namespace and name. A client's address is its IP.
//   - A form is an object's metadata and spec, as a Replace sends them.
//   - An exchange is a visit while it is being decided. The files decide*.go call it x.
//   - A marker is a member whose value is {}, which XC takes for "on".
//
// Objects are raw JSON. at[T](v, "a", "b") reads v.a.b as a T, has says whether that is there,
// and values(v, "a.b") lists it as text. The files sample*.go make up a small company, whose
// load balancers are shop, api, portal, legacy, preview and ledger.
//
// The methods that arrange a tenant panic on input that is not JSON or on an
// object that does not exist, since both are mistakes in the calling program.
package sim

import (
	"cmp"
	"net/http"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// The tenant's names. Host is in a reserved domain and never resolves.
const (
	TenantID = "acme-corp-abcdefgh"
	Host     = "acme-corp.simulated.invalid"
)

// The API tokens that a new tenant accepts.
const (
	Token        = "simulated-secops-token"  // secops@example.com
	OtherToken   = "simulated-oncall-token"  // oncall@example.com
	ServiceToken = "simulated-service-token" // a service credential
)

// Tenant is one simulated tenant. It is safe for concurrent use.
type Tenant struct {
	mux      *http.ServeMux
	journal  journal
	faults   faults
	limiter  limiter
	scrolls  scrolls
	patterns sync.Map // compiled regexes, by their text

	mu           sync.RWMutex
	options      Options
	users        map[string]User
	namespaces   map[string]*namespace
	serial       int     // source of uids and resource versions
	recordsAdded int     // to any log, so far
	unlogged     float64 // grows by each visit's sample rate; at 1, a visit is logged
}

// Options choose among the behaviours that tenants differ in, or might.
type Options struct {
	NoResourceVersion       bool          // Get gives none and Replace checks none
	StripReplaceFormSecrets bool          // the replace form loses its secrets too
	MaxWindow               time.Duration // longer log windows are refused; 0 allows any
	ListsIncludeShared      bool          // a List also returns the objects of shared
	ListErrors              []string      // messages in the errors of every List of objects
	NoRecording             bool          // Requests and Writes stop growing
	Latency                 time.Duration // every request waits this long

	ListsWithoutSpecs    bool          // a List ignores report_fields
	QuotaFullStatus      int           // every Create is answered with code 8 under this status: 429, or 200
	NoBotDefense         bool          // the add-on is missing: a firewall's custom bot actions are stored as the default
	NumericQueryEnums    bool          // the category of API endpoints parses only as a number
	MinStep              time.Duration // metrics and date aggregations come with at least this step
	MislabelledLatencies bool          // latencies, which are in seconds, say UNIT_MILLISECONDS

	SampleEvery  int                     // Send logs one in so many of the visits that raise no event
	SampleRateAt func(time.Time) float64 // in place of SampleEvery: the share that is logged at each time
	Assume       Assumptions             // for Decide and Send
	Quirks       Quirks
}

// User is what whoami says about a token. Empty fields stay empty, except that
// Type defaults to USER and Tenant to TenantID.
type User struct {
	Name, Email, UUID string
	Type              string
	Tenant            string
	Disabled          bool
	// ReadOnly is a role that may create and replace nothing.
	ReadOnly bool
}

// A namespace holds its objects, logs and other state. Objects and records are never modified
// once stored, so a reply may share them.
type namespace struct {
	objects        map[catalog.Kind]map[string]*object
	records        map[Source][]*record // oldest first
	activePolicies []Doc
	alerts         []Doc
	endpoints      map[string][]Doc // by load balancer
	dosRules       map[string][]Doc // by load balancer
}

// New returns a tenant with three users and the namespaces system and shared.
func New() *Tenant {
	t := &Tenant{
		namespaces: map[string]*namespace{},
		users: map[string]User{
			Token:        {Name: "secops@example.com", Email: "secops@example.com", UUID: uuid("secops")},
			OtherToken:   {Name: "oncall@example.com", Email: "oncall@example.com", UUID: uuid("oncall")},
			ServiceToken: {Name: "pipeline-qwertyui", Email: "pipeline-qwertyui@volterracredentials.io", UUID: uuid("pipeline"), Type: "SERVICE"},
		},
	}
	t.mux = t.routes()
	t.AddNamespace("system", "shared")
	return t
}

// Set replaces all of the tenant's options.
func (t *Tenant) Set(o Options) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.options = o
}

// AddUser makes the tenant accept token as u.
func (t *Tenant) AddUser(token string, u User) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.users[token] = u
}

// RemoveUser revokes token.
func (t *Tenant) RemoveUser(token string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.users, token)
}

// AddNamespace creates those of the namespaces that do not exist.
func (t *Tenant) AddNamespace(names ...string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, name := range names {
		t.ensure(name)
	}
}

// ensure returns the namespace for changing, and creates it if need be.
func (t *Tenant) ensure(name string) *namespace {
	if t.namespaces[name] == nil {
		t.namespaces[name] = &namespace{
			objects:   map[catalog.Kind]map[string]*object{},
			records:   map[Source][]*record{},
			endpoints: map[string][]Doc{},
			dosRules:  map[string][]Doc{},
		}
	}
	return t.namespaces[name]
}

// in returns the namespace for reading. As in XC, a missing one reads as empty.
func (t *Tenant) in(name string) *namespace {
	if ns := t.namespaces[name]; ns != nil {
		return ns
	}
	return &namespace{}
}

func (t *Tenant) whoami(c call) (Doc, error) {
	tenant := cmp.Or(c.user.Tenant, TenantID)
	return Doc{
		"tenant": tenant, "original_tenant": tenant, "cname": "acme-corp", "company": "Acme Corp",
		"name": c.user.Name, "email": c.user.Email, "user_uuid": c.user.UUID, "first_name": "", "last_name": "",
		"type": cmp.Or(c.user.Type, "USER"), "disabled": c.user.Disabled, "domain_owner": false,
		"idm_type": "SSO", "access_type": "DIRECT_ACCESS", "environment": "production", "namespace": "system",
		"group_names": []any{}, "namespace_roles": []any{},
		"namespace_access": Doc{"namespace_role_map": Doc{"*": Doc{"names": []any{"ves-io-admin-role"}}}},
	}, nil
}
