package object

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// A Ref names an object.
type Ref struct {
	Kind      catalog.Kind `json:"kind,omitempty"`
	Namespace string       `json:"namespace,omitempty"`
	Name      string       `json:"name,omitempty"`
}

// ID is "namespace/name", or the namespace alone for its list of active policies.
func (r Ref) ID() string {
	if r.Kind == catalog.ActivePolicies {
		return r.Namespace
	}
	return r.Namespace + "/" + r.SiteName()
}

// CDNPrefix tells the name of a CDN load balancer from that of an HTTP one, which may be the same.
const CDNPrefix = "cdn:"

// SiteName is the name by which the argument load_balancer finds the object.
func (r Ref) SiteName() string {
	if r.Kind == catalog.CDNLoadBalancer {
		return CDNPrefix + r.Name
	}
	return r.Name
}

func (r Ref) String() string { return string(r.Kind) + " " + r.Namespace + "/" + r.Name }

// Protected reports whether the object lives in a namespace that is never
// written, because the whole tenant depends on it.
func (r Ref) Protected() bool {
	return slices.Contains([]string{"system", "shared", "ves-io-shared"}, r.Namespace)
}

// A Form is an object as a Replace must send it back, secrets included. It is
// never shown, logged or stored.
type Form struct {
	Ref
	UID string
	// Version is XC's resource_version, if it gave one.
	Version string
	// Doc holds metadata and spec. It is nil if the object does not exist.
	Doc Doc
	// ReadDigest is a hash of the object as XC lists it. While a list gives the same hash,
	// the form need not be read to know that the object has not changed.
	ReadDigest string
}

// Exists is false for the form that a creation starts from.
func (f Form) Exists() bool { return f.Doc != nil }

// Fingerprint changes whenever anything that a Replace overwrites has changed.
func (f Form) Fingerprint() string {
	return Digest(Encode([]any{f.UID, f.Version, f.Doc}))
}

// Spec returns the spec as JSON.
func (f Form) Spec() json.RawMessage {
	return Encode(f.Doc["spec"])
}

// Body is the request that makes the object hold f's Doc, provided that f's Version is still current.
func (f Form) Body() []byte {
	if f.Kind == catalog.ActivePolicies {
		return Encode(Doc{"namespace": f.Namespace, "service_policies": At[any](f.Doc, "spec", "service_policies")})
	}
	return Encode(struct {
		Metadata any             `json:"metadata"`
		Spec     json.RawMessage `json:"spec"`
		//guard:resource-version json:"resource_version,omitempty" => json:"-"
		Version string `json:"resource_version,omitempty"`
	}{f.Doc["metadata"], f.Spec(), f.Version})
}

// Digest is the SHA-256 of data, in hex.
func Digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}
