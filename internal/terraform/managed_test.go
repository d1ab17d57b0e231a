package terraform_test

import (
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
)

func TestAManagerIsInferredFromALabelOrTheCreator(t *testing.T) {
	const person, pipeline = "alice@example.com", "ci-abcdefgh@volterracredentials.io"
	for _, c := range []struct {
		key, value, creator     string
		managed, mayBeTerraform bool
	}{
		{"managed_by", "terraform", person, true, true},
		{"ManagedBy", "OpenTofu", person, true, true},
		{"app.kubernetes.io/managed-by", "Helm", pipeline, true, false},
		{"managed-by", "console", pipeline, false, false},
		{"team", "terraform", person, false, false},
		{"team", "shop", pipeline, true, true},
	} {
		manager, managed := terraform.ManagerOf(map[string]string{c.key: c.value}, c.creator)
		if managed != c.managed || manager.MayBeTerraform != c.mayBeTerraform {
			t.Errorf("%s=%s, created by %s: got %+v, %v", c.key, c.value, c.creator, manager, managed)
		}
	}
}
