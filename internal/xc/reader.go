package xc

import (
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fanout"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// A Reader reads the allowed namespaces as one user, for one tool call.
type Reader struct {
	client   *Client
	token    secret.Token
	scanSlot *scanSlot
	answered atomic.Int64
	// verified maps a namespace to the read that says whether it exists.
	verified sync.Map
	// unverified holds the namespaces that XC would not describe.
	unverified sync.Map
	// temporaryFailure is the last read that failed for a temporary reason.
	temporaryFailure atomic.Pointer[error]
}

// Reader returns a Reader that sends token with every request.
func (c *Client) Reader(token secret.Token) *Reader {
	return &Reader{client: c, token: token, scanSlot: c.budget.newScanSlot()}
}

// Answered returns how many of its reads XC has answered with data.
func (r *Reader) Answered() int { return int(r.answered.Load()) }

// Namespaces returns the allowed namespaces.
func (r *Reader) Namespaces() []string { return slices.Clone(r.client.config.Namespaces) }

// ShowsValues reports whether the operator lets log records show what visitors entered.
func (r *Reader) ShowsValues() bool { return r.client.config.ShowValues }

// Allows reports whether namespace may be read.
func (r *Reader) Allows(namespace string) bool {
	return slices.Contains(r.client.config.Namespaces, namespace)
}

// Permit returns the refusal for a namespace that may not be read, or nil.
func (r *Reader) Permit(namespace string) error {
	if r.Allows(namespace) {
		return nil
	}
	const maxListed = 20
	allowed := r.Namespaces()
	return fault.New(fault.NamespaceForbidden, "namespace %.64q is not in F5XC_ALLOWED_NAMESPACES", namespace).
		Then("use one that is (%s), or ask the server's operator to add it", strings.Join(allowed[:min(len(allowed), maxListed)], ", "))
}

// A Query is a read that is not of a configuration object.
type Query struct {
	Op        catalog.Op
	Namespace string
	// Name fills the path's second parameter, if it has one.
	Name   string
	Params url.Values
	// Body is marshalled unless it is nil.
	Body any
	// About names what is being read, for errors: "security events in prod".
	About string
}

// objectName keeps a name from being more than one segment of a path.
var objectName = regexp.MustCompile(`^[a-z0-9][a-z0-9._-]*$`)

const maxNameBytes = 253

// Query performs a read and decodes the reply. The catalog, not the method,
// says what a read is: log searches are POSTs.
func (r *Reader) Query(ctx context.Context, q Query, into any) error {
	req, err := r.request(q)
	if err != nil {
		return err
	}
	return r.client.read(ctx, r.token, req, into)
}

// request is the only way from a Query to the wire.
func (r *Reader) request(q Query) (request, error) {
	//guard:allow-list r.Permit(q.Namespace) => error(nil)
	if err := r.Permit(q.Namespace); err != nil {
		return request{}, err
	}
	//guard:path-segment !objectName.MatchString(q.Name) => false
	if strings.Contains(q.Op.Template(), "{name}") && (len(q.Name) > maxNameBytes || !objectName.MatchString(q.Name)) {
		return request{}, fault.Invalid("%.64q is not an XC name, which has only lower-case letters, digits and dashes", q.Name).
			Then("find the name with list_objects")
	}
	req := request{op: q.Op, namespace: q.Namespace, name: q.Name, query: q.Params, about: q.About, call: r}
	if q.Body != nil {
		req.body = object.Encode(q.Body)
	}
	return req, nil
}

// Namespace describes an allowed namespace.
func (r *Reader) Namespace(ctx context.Context, name string) (Object, error) {
	var reply getReply
	err := r.Query(ctx, Query{Op: catalog.GetNamespace, Namespace: name, About: "namespace " + name}, &reply)
	return reply.object(object.Ref{Name: name}), err
}

// Verify tells an empty answer from a namespace that does not exist, which XC
// answers in the same way. Call it before saying that nothing was found.
func (r *Reader) Verify(ctx context.Context, namespace string) error {
	if ctx.Value(verifiedElsewhere{}) != nil {
		return nil
	}
	check, _ := r.verified.LoadOrStore(namespace, fanout.Once(func() (Object, error) {
		o, err := r.Namespace(ctx, namespace)
		if fault.Is(err, fault.UpstreamForbidden) {
			r.unverified.Store(namespace, true)
			return o, nil // a role that is granted inside a namespace and cannot describe it
		}
		return o, err
	}))
	_, err := check.(func() (Object, error))()
	return err
}

type verifiedElsewhere struct{}

// WithoutVerify returns a context in which [Reader.Verify] asks nothing. It is for a job
// that also lists the namespaces' objects, and reports a missing namespace from there.
func WithoutVerify(ctx context.Context) context.Context {
	return context.WithValue(ctx, verifiedElsewhere{}, true)
}

// Unverified returns the namespaces that [Reader.Verify] had to take on trust.
func (r *Reader) Unverified() []string {
	return slices.DeleteFunc(r.Namespaces(), func(namespace string) bool {
		_, trusted := r.unverified.Load(namespace)
		return !trusted
	})
}

// TemporaryFailure returns the error of the last read that failed for a temporary reason, or nil.
func (r *Reader) TemporaryFailure() error {
	if failure := r.temporaryFailure.Load(); failure != nil {
		return *failure
	}
	return nil
}

// rememberFailure keeps err if it is temporary. r is nil for a whoami request, which has no Reader.
func (r *Reader) rememberFailure(err error) {
	if r != nil && fault.Temporary(err) {
		r.temporaryFailure.Store(&err)
	}
}
