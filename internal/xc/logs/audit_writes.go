package logs

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/lucene"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Verb says what a write did to its object.
type Verb string

// The verbs.
const (
	Created  Verb = "created"
	Replaced Verb = "changed"
	Deleted  Verb = "deleted"
)

// A Write is a request that changed a configuration object, as the audit log has it.
type Write struct {
	Time time.Time
	User string
	Verb Verb
	// Target has no name if the record of a creation has no body.
	Target object.Ref

	// body is JSON, which takes far less memory than a tree.
	body sealed[[]byte]
}

// RawBody returns the object as it was sent, secrets and all, or nil if the record lacks it.
func (w Write) RawBody() (body object.Doc) {
	_ = object.Decode(w.body.open(), &body) // it is nothing, or what was encoded here
	return body
}

// A WriteSearch selects writes that succeeded, to the kinds that the server knows.
type WriteSearch struct {
	Namespace string
	Window    Window
	// Near, unless empty, names the objects of interest. Most writes to others are then left out.
	Near []object.Ref
	// Bodies asks for [Write.RawBody].
	Bodies bool
}

// Read is [Log.Read] for writes. Total assumes that any records beyond the limit are writes too.
func (s WriteSearch) Read(ctx context.Context, reader *xc.Reader, limit int) (Found[Write], error) {
	scope := Scope{Namespaces: []string{s.Namespace}, Window: s.Window}.
		Where(AnyOf("method", "PUT", "POST", "DELETE"), matchingAny(pathField, s.paths()))
	found, err := Log[Write]{AuditLogs.Source, s.decode}.Read(ctx, reader, scope, limit)
	read := len(found.Records)
	// The record's own path says where the object is, and that may not be allowed.
	//guard:write-namespace w.Target.Namespace != s.Namespace => w.Verb == ""
	found.Records = slices.DeleteFunc(found.Records, func(w Write) bool { return w.Target.Namespace != s.Namespace })
	found.Total -= read - len(found.Records)
	return found, err
}

// paths returns an expression for the paths of collections and of their objects. It
// leaves out the searches, inventories and suggestions, which are POSTs too.
func (s WriteSearch) paths() string {
	const (
		// A record has the path that the client called, or that of F5's handler behind it.
		before     = ".*/(config|public)/(dns/)?namespaces/[^/]+/"
		collection = "[a-z0-9_]+s"
		query      = "([?].*)?"
	)
	var names []string
	for _, ref := range s.Near {
		if ref.Namespace == s.Namespace {
			names = appendNew(names, quote(cmp.Or(ref.Name, "-")))
		}
	}
	near := before + collection + "(/(" + strings.Join(names, "|") + "))?" + query
	_, err := lucene.Translate(near)
	if err == nil && len(names) > 0 {
		return near
	}
	return before + collection + "(/[^/]+)?" + query
}

// collections has the kind that each last segment of a list's path stands for.
var collections = sync.OnceValue(func() map[string]catalog.Kind {
	kinds := map[string]catalog.Kind{}
	for _, kind := range catalog.Kinds() {
		path := kind.List().Template()
		kinds[path[strings.LastIndex(path, "/")+1:]] = kind
	}
	return kinds
})

// saysFailed matches "fail" and its forms as a word, but not in an object's name such as failover or fail-open.
var saysFailed = regexp.MustCompile(`(?i)(^|[^\w/.@-])fail(ed|ure|s)?($|[^\w@-])`)

// decode returns the zero Write for a request that is not a write, or that failed.
func (s WriteSearch) decode(r record) Write {
	status := r.number("rsp_code") // 0 if the record has none
	const firstErrorStatus = 400
	if status >= firstErrorStatus || (status == 0 && saysFailed.MatchString(r.suffixed("user_message"))) {
		return Write{}
	}
	path, _, _ := strings.Cut(r.raw("req_path"), "?")
	_, path, _ = strings.Cut(path, "/namespaces/")
	namespace, path, _ := strings.Cut(path, "/")
	collection, name, _ := strings.Cut(path, "/")
	w := Write{Time: r.when(), User: r.text("user"), Target: object.Ref{Kind: collections()[collection], Namespace: namespace, Name: name}}
	method := strings.ToUpper(r.raw("method"))
	switch {
	case method == "POST" && path == string(waap.ActivePolicies):
		w.Verb = Replaced
		w.Target = waap.ActiveListOf(namespace)
	case w.Target.Kind == "" || strings.Contains(name, "/") || (method == "POST") != (name == ""):
		return Write{}
	case method == "DELETE":
		w.Verb = Deleted
		return w
	case method == "POST":
		w.Verb = Created
	default:
		w.Verb = Replaced
	}
	if !s.Bodies && w.Verb != Created {
		return w
	}
	body := r.body()
	if w.Verb == Created {
		w.Target.Name = Text(object.At[string](body, "metadata", "name")).String()
	}
	if s.Bodies && body != nil {
		w.body = seal(object.Encode(body))
	}
	return w
}

// body finds the object that was sent by its shape, since XC does not publish the key. The
// record of a creation may also hold XC's reply. The request is preferred, since it compares
// better with the bodies of later writes.
func (r record) body() (found object.Doc) {
	for _, key := range slices.Sorted(maps.Keys(r)) {
		doc, _ := r[key].(object.Doc)
		text, ok := r[key].(string)
		if ok && strings.HasPrefix(strings.TrimSpace(text), "{") && object.Decode([]byte(text), &doc) != nil {
			continue // XC may cut a long one short
		}
		switch {
		case doc["service_policies"] != nil:
			return object.Doc{"service_policies": doc["service_policies"]}
		case object.At[object.Doc](doc, "spec") == nil:
		case found == nil || doc["system_metadata"] == nil:
			found = object.Doc{"metadata": doc["metadata"], "spec": doc["spec"]}
		}
	}
	return found
}
