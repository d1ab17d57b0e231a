package sanitize

import (
	"slices"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// userMember holds XC's name for a client. See [User].
const userMember = "user_identifier"

var (
	// secretMembers are masked wherever they stand, so that a secret in a member
	// that F5 hides, or added after the catalog was made, is masked too.
	secretMembers = []string{
		"blindfold_secret_info", "blindfold_secret_info_internal", "clear_secret_info", "vault_secret_info",
		"wingman_secret_info", "cleartext", "password", "token", "api_key", "private_key", "secret_value",
	}
	// freeMaps are the members that have keys that the tenant chooses.
	freeMaps = []string{"labels", "annotations"}
)

// Object masks, in place, the secrets of a document that holds an object's metadata
// and spec: those that the schema marks, and the values of headers, cookies,
// parameters and payloads, whatever their names. Secrets inside strings are left to [Text].
func Object(kind catalog.Kind, doc object.Doc) {
	maskSecrets(kind, doc)
	//guard:mask-position carried.mayBeSecret => carried.looksSecret
	maskValues(doc["spec"], carried{}, carried.mayBeSecret)
}

// Typed is [Object] for a new object, all of which the caller typed. It leaves the
// values that nothing marks as secret, such as the user agent that a policy denies.
func Typed(kind catalog.Kind, doc object.Doc) {
	maskSecrets(kind, doc)
	maskValues(doc["spec"], carried{}, carried.looksSecret)
}

// Member is [Object] for the value of one member, which it changes. path leads there from
// the object's top, and passes through lists without naming them.
func Member(kind catalog.Kind, path []string, value any) any {
	if len(path) == 0 {
		return secret.Mask
	}
	doc := object.Doc{}
	object.Set(doc, value, path...)
	Object(kind, doc)
	last := len(path) - 1
	if parent := object.At[object.Doc](doc, path[:last]...); parent != nil {
		return parent[path[last]]
	}
	return secret.Mask // it is a part of a secret
}

func maskSecrets(kind catalog.Kind, doc object.Doc) {
	for _, path := range kind.SecretPaths() {
		//guard:mask-schema { parent[key] = secret.Mask } => {}
		visit(doc["spec"], path, func(parent object.Doc, key string) { parent[key] = secret.Mask })
	}
	maskMembers(doc, "")
}

// visit calls fn for every member at path that is set, passing through lists.
func visit(v any, path []string, fn func(parent object.Doc, key string)) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			visit(item, path, fn)
		}
	case object.Doc:
		if len(path) > 1 {
			visit(v[path[0]], path[1:], fn)
		} else if !object.Unset(v[path[0]]) {
			fn(v, path[0])
		}
	}
}

func maskMembers(v any, parent string) {
	switch v := v.(type) {
	case []any:
		for _, item := range v {
			maskMembers(item, parent)
		}
	case object.Doc:
		for key, member := range v {
			text, isText := member.(string)
			switch {
			case object.Unset(member):
			case slices.Contains(secretMembers, key),
				isText && slices.Contains(freeMaps, parent) && Credential(key):
				v[key] = secret.Mask
			case isText && key == userMember:
				v[key] = User(text)
			default:
				maskMembers(member, key)
			}
		}
	}
}

// StrippedSecret returns the path of a secret in spec that XC returned without
// its content, or "". Sending that back could erase it.
func StrippedSecret(kind catalog.Kind, spec object.Doc) string {
	stripped := ""
	for _, path := range kind.SecretPaths() {
		visit(spec, path, func(parent object.Doc, key string) {
			if !holdsSecret(parent[key]) {
				stripped = "spec." + strings.Join(path, ".")
			}
		})
	}
	return stripped
}

func holdsSecret(node any) bool {
	return object.At[string](node, "blindfold_secret_info", "location") != "" ||
		object.At[string](node, "clear_secret_info", "url") != "" ||
		object.At[string](node, "vault_secret_info", "location") != "" ||
		object.At[string](node, "wingman_secret_info", "name") != ""
}

// Labels masks, in place, the labels or annotations that are named like credentials.
func Labels(labels map[string]string) map[string]string {
	for key := range labels {
		if Credential(key) {
			labels[key] = secret.Mask
		}
	}
	return labels
}
