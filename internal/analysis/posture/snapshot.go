package posture

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// An Object is a configuration object as it was read.
type Object struct {
	object.Ref
	Disabled bool
	// Decode fills a typed view from the spec.
	Decode func(view any) error
}

// ActivePolicies stands, in a [Need], for a namespace's active service policies,
// in their order.
const ActivePolicies catalog.Kind = "active_service_policies"

// A Need is one list that an assessment consults.
type Need struct {
	Kind      catalog.Kind
	Namespace string
	// Specs is false where it only matters which objects exist.
	Specs bool
}

// A Snapshot is some load balancers and the lists that hold what they refer to.
// However many they are, it asks for each kind in each namespace once.
type Snapshot struct {
	now           time.Time
	loadBalancers []*loadBalancer
	lists         map[Need]list
	needs         map[Need]bool
	// views and reviews keep the work on an object that many refer to.
	views   map[object.Ref]any
	reviews map[Evidence]*review
}

type list struct {
	objects []Object
	byName  map[string]Object
	// err says why objects are missing, some or all.
	err error
}

// A loadBalancer keeps its view and not its Object, so that the JSON of thousands
// can be freed.
type loadBalancer struct {
	object.Ref
	disabled bool
	spec     struct {
		waap.LoadBalancer
		waap.Listener
		waap.Protections
		waap.PolicyChoice
		references
	}
	err error
}

// NewSnapshot starts with the load balancers to assess.
func NewSnapshot(now time.Time, loadBalancers []Object) *Snapshot {
	s := &Snapshot{now: now, lists: map[Need]list{}, needs: map[Need]bool{}, views: map[object.Ref]any{}, reviews: map[Evidence]*review{}}
	for _, o := range loadBalancers {
		lb := &loadBalancer{Ref: o.Ref, disabled: o.Disabled}
		lb.err = o.Decode(&lb.spec)
		s.loadBalancers = append(s.loadBalancers, lb)
	}
	return s
}

// Needs returns the lists to [Snapshot.Add] next. Their objects may refer to more, so
// ask until there are none.
func (s *Snapshot) Needs() []Need {
	clear(s.needs)
	for _, lb := range s.loadBalancers {
		s.resolve(lb)
	}
	return slices.SortedFunc(maps.Keys(s.needs), func(a, b Need) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind))
	})
}

// Add supplies a list, with the error that left it empty or incomplete.
func (s *Snapshot) Add(need Need, objects []Object, err error) {
	byName := make(map[string]Object, len(objects))
	for _, o := range objects {
		byName[o.Name] = o
	}
	s.lists[need] = list{objects, byName, err}
}

var (
	errNotRead  = errors.New("the snapshot lacks a list that it asked for")
	errMissing  = errors.New("does not exist")
	errDisabled = errors.New("is disabled")
)

func isBroken(err error) bool { return errors.Is(err, errMissing) || errors.Is(err, errDisabled) }

func (s *Snapshot) list(need Need) list {
	l, ok := s.lists[need]
	if !ok {
		s.needs[need] = true
		l.err = errNotRead
	}
	return l
}

// find says errMissing only of an object that a complete list would have held.
func (s *Snapshot) find(ref object.Ref, specs bool) (Object, error) {
	l := s.list(Need{ref.Kind, ref.Namespace, specs})
	o, found := l.byName[ref.Name]
	switch {
	case found && o.Disabled:
		return o, errDisabled
	case found:
		return o, nil
	case l.err != nil:
		return o, l.err
	case strings.HasPrefix(ref.Name, "ves-io-"):
		return o, fault.New(fault.NotFound, "it is not in the tenant's list, and may be one of F5's own").Then("look at it in the XC console")
	}
	return o, errMissing
}

// view returns the spec of an object, or the zero T and the reason.
func view[T any](s *Snapshot, ref object.Ref) (T, error) {
	spec, known := s.views[ref].(T)
	if known {
		return spec, nil
	}
	o, err := s.find(ref, true)
	if err == nil {
		err = o.Decode(&spec)
	}
	if err != nil {
		var none T
		return none, err
	}
	s.views[ref] = spec
	return spec, nil
}
