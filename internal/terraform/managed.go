package terraform

import (
	"maps"
	"slices"
	"strings"
)

// A Manager is the tool that keeps an object in code, and will overwrite changes made
// elsewhere. XC does not record one, so it is inferred.
type Manager struct {
	// Label is the object's label that names the tool, as "key=value". If it is empty,
	// the only sign is that a service credential created the object.
	Label string
	// MayBeTerraform is false if the label names another tool.
	MayBeTerraform bool
}

// serviceCredentialDomain ends the address of the user that a service credential acts as.
const serviceCredentialDomain = "@volterracredentials.io" //nolint:gosec // a domain, not a credential

// byHand are the values of a managed_by label that name no tool.
var byHand = []string{"", "manual", "manually", "hand", "console", "ui", "gui", "clickops", "none", "nobody", "false", "no"}

// ManagerOf returns the manager of an object with these labels and this creator, if it has one.
func ManagerOf(labels map[string]string, creator string) (Manager, bool) {
	for _, key := range slices.Sorted(maps.Keys(labels)) {
		if !isManagedByKey(key) {
			continue
		}
		tool := lettersOf(labels[key])
		if slices.Contains(byHand, tool) {
			return Manager{}, false
		}
		isTerraform := tool == "tf" || strings.Contains(tool, "terra") || strings.Contains(tool, "tofu")
		return Manager{Label: key + "=" + labels[key], MayBeTerraform: isTerraform}, true
	}
	if strings.HasSuffix(strings.ToLower(creator), serviceCredentialDomain) {
		return Manager{MayBeTerraform: true}, true
	}
	return Manager{}, false
}

// isManagedByKey accepts managed_by, Managed-By, app.kubernetes.io/managed-by and the like.
func isManagedByKey(key string) bool {
	name := key[strings.LastIndex(key, "/")+1:]
	return lettersOf(name) == "managedby"
}

// lettersOf returns the ASCII letters of a text, in lower case.
func lettersOf(text string) string {
	return strings.Map(func(r rune) rune {
		if r < 'a' || r > 'z' {
			return -1
		}
		return r
	}, strings.ToLower(text))
}
