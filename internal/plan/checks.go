package plan

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/plan/diff"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// checkDrafts refuses a batch that must not become a plan. The drafts of the open plan
// that it adds to have been checked before.
func checkDrafts(b Batch, merged []Draft) error {
	changed := false
	for _, d := range b.Drafts {
		d.After = object.Normalize(d.After)
		step := stepOf(d)
		if err := checkTarget(step); err != nil {
			return err
		}
		if len(step.Changes) == 0 {
			continue
		}
		changed = true
		//guard:secret-diff checkSecrets(step, d), =>
		if err := cmp.Or(checkSecrets(step, d), checkSchema(step, d)); err != nil {
			return err
		}
	}
	switch {
	case !changed && len(b.Drafts) == 1:
		return fault.New(fault.NoChange, "%s is already as asked", b.Drafts[0].Base.Ref).Then("there is nothing to apply")
	case !changed:
		return fault.New(fault.NoChange, "every object is already as asked").Then("there is nothing to apply")
	case len(merged) == 0:
		return fault.New(fault.NoChange, "that takes back all that the open plan does").Then("leave that plan to expire")
	}
	return CheckCount(len(merged))
}

// Writable returns why an object may never be written, or nil.
func Writable(ref object.Ref) error {
	switch {
	//guard:protected-namespace ref.Protected() => false
	case ref.Protected():
		return fault.New(fault.NamespaceProtected, "%s is in a namespace that this server never writes, since the whole tenant depends on it", ref).
			Then("change it in the XC console, or use an object in the application's own namespace")
	case !ref.Kind.Writable():
		return fault.New(fault.KindNotWritable, "objects of kind %s cannot be written", ref.Kind).Then("use the XC console")
	}
	return nil
}

func checkTarget(s Step) error {
	if err := Writable(s.Target); err != nil {
		return err
	}
	if s.Op() != "" {
		return nil
	}
	verb := "changed"
	if s.Creates {
		verb = "created"
	}
	return fault.New(fault.KindNotWritable, "objects of kind %s cannot be %s", s.Target.Kind, verb).Then("use the XC console")
}

// checkSecrets keeps secrets out of dialogs, stores and the audit trail: a
// change touches one if masking would alter its diff.
func checkSecrets(s Step, d Draft) error {
	spec, _ := d.After["spec"].(object.Doc)
	if path := sanitize.StrippedSecret(s.Target.Kind, spec); path != "" {
		return fault.New(fault.SecretFieldRefused, "XC returned %s without the secret at %s, and sending that back could erase it", s.Target, path).
			Then("make this change in the XC console")
	}
	masked := diff.Views(diff.Compute(maskedParts(s, d.Base.Doc), maskedParts(s, d.After)))
	refusal := func(path any) error {
		return fault.New(fault.SecretFieldRefused, "the change to %s touches something that looks like a secret, in %s", s.Target, path).
			Then("leave that value out if you gave it, or else make this change in the XC console")
	}
	for i, view := range diff.Views(s.Changes) {
		if len(masked) != len(s.Changes) || !bytes.Equal(object.Encode(masked[i]), object.Encode(view)) {
			return refusal(s.Changes[i].Path)
		}
		for _, leaf := range s.Changes[i].Leaves() {
			// A masked secret here was copied from a tool's result, and would overwrite the real value.
			text, _ := leaf.Value.(string)
			if sanitize.Secrets(text) != text || strings.Contains(text, secret.Mask) {
				return refusal(s.Changes[i].Path.String() + leaf.Path)
			}
		}
	}
	return nil
}

// maskedParts returns the members of doc that s changes, masked. doc stays as it is.
func maskedParts(s Step, doc object.Doc) object.Doc {
	parts := object.Doc{}
	for _, c := range s.Changes {
		const memberDepth = 2 // as in spec.blocked_clients
		top := c.Path[:min(memberDepth, len(c.Path))]
		if len(top) == memberDepth && parts[top[0].Key] == nil {
			parts[top[0].Key] = object.Doc{}
		}
		if value, found := top.Find(doc); found {
			object.Set(parts, value, top.Keys()...)
		}
	}
	parts = object.Clone(parts)
	if s.Creates {
		sanitize.Typed(s.Target.Kind, parts)
	} else {
		sanitize.Object(s.Target.Kind, parts)
	}
	return parts
}

// checkSchema checks what the change adds, never the whole object, which holds
// members that no schema lists.
func checkSchema(s Step, d Draft) error {
	for _, c := range s.Changes {
		if !c.Path.Under("spec") {
			continue
		}
		schema := schemaAt(s.Target.Kind, c.Path)
		holderPath := c.Path[:len(c.Path)-1]
		if c.IsItem() {
			schema = schema.Item()
			holderPath = c.Path
		}
		var err error
		// A revert puts back what XC itself gave.
		if c.New != nil && s.Reverts == nil {
			if schema == nil {
				return fault.Invalid("XC has no member %s, and would drop it in silence", c.Path).Then("check its spelling")
			}
			err = schema.Check(c.New)
		}
		// The list or object that holds the change has rules of its own, such as its length.
		if err == nil && len(holderPath) > 0 {
			holder, _ := holderPath.Find(d.After)
			err = schemaAt(s.Target.Kind, holderPath).CheckOwn(holder)
		}
		if err != nil {
			return fault.Invalid("%s: %v", c.Path, err).Then("correct it and plan again")
		}
	}
	return nil
}

func schemaAt(kind catalog.Kind, path diff.Path) *catalog.Schema {
	schema := kind.Schema()
	for _, segment := range path[1:] {
		if segment.Rule {
			schema = schema.Item()
		} else {
			schema = schema.Member(segment.Key)
		}
	}
	return schema
}
