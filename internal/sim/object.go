package sim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// longAgo is when the objects that Put and Load store were created.
const longAgo = "2025-03-04T09:30:00Z"

// An address identifies a configuration object.
type address struct {
	kind            catalog.Kind
	namespace, name string
}

// object is one version of a configuration object.
type object struct {
	address
	metadata, spec Doc
	uid, version   string
	creator        string
	created        string
	modified       any // a timestamp or nil
	owner          any // an owner_view or nil

	readSpec   func() json.RawMessage // the spec as a read shows it, without secrets
	references func() []address       // the objects that the spec refers to
}

// readOnly lists the members of a spec that XC computes and no write can set.
func readOnly(kind catalog.Kind) []string {
	switch kind {
	case catalog.HTTPLoadBalancer, catalog.TCPLoadBalancer, "udp_loadbalancer", catalog.CDNLoadBalancer:
		return []string{
			"state", "cert_state", "host_name", "dns_info", "auto_cert_info", "internet_vip_info",
			"downstream_tls_certificate_expiration_timestamps",
		}
	case catalog.ServicePolicy:
		return []string{"rules", "simple_rules"}
	case catalog.Certificate:
		return []string{"infos", "http_loadbalancers", "tcp_loadbalancers"}
	}
	return nil
}

// form is the object as a Replace would send it.
func (o *object) form() Doc {
	spec := maps.Clone(o.spec)
	for _, member := range readOnly(o.kind) {
		delete(spec, member)
	}
	return Doc{"metadata": o.metadata, "spec": spec}
}

// edited returns the object with the contents of form and its own read-only members.
func (o *object) edited(form Doc) object {
	next := *o
	next.metadata = o.metadataFrom(form)
	next.spec = Doc{}
	maps.Copy(next.spec, at[Doc](form, "spec"))
	for _, member := range readOnly(o.kind) {
		delete(next.spec, member)
		if v, ok := o.spec[member]; ok {
			next.spec[member] = v
		}
	}
	next.modified = timestamp(time.Now())
	return next
}

// metadataFrom returns the metadata of form with all six members and no others.
func (a address) metadataFrom(form Doc) Doc {
	metadata := Doc{"labels": Doc{}, "annotations": Doc{}, "description": "", "disable": false}
	for member := range metadata {
		if v := at[any](form, "metadata", member); v != nil {
			metadata[member] = v
		}
	}
	metadata["name"] = a.name
	metadata["namespace"] = a.namespace
	return metadata
}

func (o *object) systemMetadata() Doc {
	return Doc{
		"uid": o.uid, "tenant": TenantID, "creator_class": "prism", "creator_id": o.creator,
		"creation_timestamp": o.created, "modification_timestamp": o.modified, "deletion_timestamp": nil,
		"initializers": nil, "finalizers": []any{}, "object_index": 0, "owner_view": o.owner, "labels": Doc{},
	}
}

func withoutSecrets(doc Doc) Doc {
	doc = clone(doc)
	walk(doc, func(_ []string, d Doc) {
		delete(d, "clear_secret_info")
		delete(d, "blindfold_secret_info")
	})
	return doc
}

// lookup returns an object, or nil.
func (t *Tenant) lookup(a address) *object { return t.in(a.namespace).objects[a.kind][a.name] }

// find returns an object, or the error with which XC says that there is none.
func (t *Tenant) find(a address) (*object, error) {
	if o := t.lookup(a); o != nil {
		return o, nil
	}
	return nil, refuse(http.StatusNotFound, "ves.io.schema.%s.Object: %s does not exist in namespace %s", a.kind, a.name, a.namespace)
}

// store makes o the current version, with a new uid unless it has one.
func (t *Tenant) store(o object) *object {
	t.serial++
	o.uid = cmp.Or(o.uid, uuid("object", t.serial))
	o.version = strconv.Itoa(1_700_000_000 + t.serial)
	o.readSpec = sync.OnceValue(func() json.RawMessage { return encode(withoutSecrets(o.spec)) })
	o.references = sync.OnceValue(func() []address { return o.referencesIn(o.spec) })
	ns := t.ensure(o.namespace)
	if ns.objects[o.kind] == nil {
		ns.objects[o.kind] = map[string]*object{}
	}
	ns.objects[o.kind][o.name] = &o
	return &o
}

// Put stores an object with spec, a JSON text, exactly as given, and creates its
// namespace. An object that exists keeps its uid.
func (t *Tenant) Put(kind catalog.Kind, namespace, name, spec string) {
	must(t.Load(kind, namespace, name, []byte(`{"spec":`+spec+`}`)))
}

// Load is Put for a whole document: a request body, a Get response in the
// default or the replace format, or a List item. The document's own name and
// namespace are ignored.
func (t *Tenant) Load(kind catalog.Kind, namespace, name string, document []byte) error {
	if namespace == "" || name == "" {
		return errors.New("an object needs a namespace and a name")
	}
	var form Doc
	if err := decode(document, &form); err != nil {
		return fmt.Errorf("reading %s %s/%s: %w", kind, namespace, name, err)
	}
	if inner := at[Doc](form, "replace_form"); inner != nil {
		form = inner
	}
	if spec := at[Doc](form, "get_spec"); spec != nil {
		form["spec"] = spec
	}
	if at[Doc](form, "spec") == nil {
		return fmt.Errorf("%s %s/%s has no spec", kind, namespace, name)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.put(address{kind, namespace, name}, form)
	return nil
}

func (t *Tenant) put(a address, form Doc) {
	o := object{
		address: a, metadata: a.metadataFrom(form), spec: at[Doc](form, "spec"),
		creator: "platform@example.com", created: longAgo, owner: at[any](form, "system_metadata", "owner_view"),
	}
	if old := t.lookup(a); old != nil {
		o.uid = old.uid
	}
	t.store(o)
}

// Form returns a copy of the object's {metadata, spec} as the replace form has
// it, secrets included, or nil if there is no such object.
func (t *Tenant) Form(kind catalog.Kind, namespace, name string) Doc {
	t.mu.RLock()
	defer t.mu.RUnlock()
	o := t.lookup(address{kind, namespace, name})
	if o == nil {
		return nil
	}
	return clone(o.form())
}

// Edit plays a change made in the console: it stores the form as edit leaves it,
// unchecked, under a new resource_version, and leaves no audit record. edit must not call the tenant.
func (t *Tenant) Edit(kind catalog.Kind, namespace, name string, edit func(form Doc)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, err := t.find(address{kind, namespace, name})
	must(err)
	form := clone(o.form())
	edit(form)
	t.store(o.edited(clone(form)))
}

// Delete removes an object. References to it stay, broken.
func (t *Tenant) Delete(kind catalog.Kind, namespace, name string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.in(namespace).objects[kind], name)
}

// SetOwner marks an object as generated from a parent in the same namespace.
func (t *Tenant) SetOwner(kind catalog.Kind, namespace, name string, parentKind catalog.Kind, parentName string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, err := t.find(address{kind, namespace, name})
	must(err)
	owner := t.reference(address{parentKind, namespace, parentName})
	delete(owner, "tenant")
	next := *o
	next.owner = owner
	t.store(next)
}

// SetUID gives an object the uid by which a stored record knows it.
func (t *Tenant) SetUID(kind catalog.Kind, namespace, name, uid string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, err := t.find(address{kind, namespace, name})
	must(err)
	same := *o
	same.uid = uid
	t.store(same)
}
