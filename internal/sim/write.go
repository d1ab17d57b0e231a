package sim

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

var objectName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$`) })

func (t *Tenant) create(kind catalog.Kind) handler {
	return func(c call) (Doc, error) {
		var form Doc
		if err := decode(c.Body, &form); err != nil {
			return nil, err
		}
		a := address{kind, c.namespace, at[string](form, "metadata", "name")}
		switch {
		case t.namespaces[a.namespace] == nil:
			return nil, refuse(http.StatusNotFound, "Namespace %s not found under Tenant: %s", a.namespace, TenantID)
		case !objectName().MatchString(a.name):
			return nil, &refusal{
				status: http.StatusBadRequest, message: fmt.Sprintf("Invalid create %s request", kind), detail: "Does not satisfy DNS-1035 label requirements",
			}
		case t.lookup(a) != nil:
			return nil, refuse(http.StatusConflict, "Object already exists")
		case t.options.QuotaFullStatus != 0:
			return nil, &refusal{
				status: t.options.QuotaFullStatus, code: resourceExhausted,
				message: fmt.Sprintf("Object kind %s has exhausted limits(%d)", kind, len(t.in(a.namespace).objects[kind])),
			}
		}
		spec, err := t.specToStore(a, form, nil)
		if err != nil {
			return nil, err
		}
		o := t.store(object{address: a, metadata: a.metadataFrom(form), spec: spec, creator: c.user.login(), created: timestamp(time.Now())})
		return Doc{"metadata": o.metadata, "system_metadata": o.systemMetadata(), "spec": o.readSpec()}, nil
	}
}

func (t *Tenant) replace(kind catalog.Kind) handler {
	return func(c call) (Doc, error) {
		var form Doc
		if err := decode(c.Body, &form); err != nil {
			return nil, err
		}
		o, err := t.find(address{kind, c.namespace, c.name})
		if err != nil {
			return nil, err
		}
		sent := at[string](form, "resource_version")
		if sent != "" && sent != o.version && !t.options.NoResourceVersion {
			return nil, refuse(http.StatusConflict, "The object has been modified: resource version %s is not the latest", sent)
		}
		form["spec"], err = t.specToStore(o.address, form, o.spec)
		if err != nil {
			return nil, err
		}
		t.store(o.edited(form))
		return Doc{}, nil
	}
}

// specToStore validates form, and returns the spec to store when it is written over old, which is nil on creation.
func (t *Tenant) specToStore(a address, form, old Doc) (Doc, error) {
	metadata := at[Doc](form, "metadata")
	if cmp.Or(at[string](metadata, "name"), a.name) != a.name || cmp.Or(at[string](metadata, "namespace"), a.namespace) != a.namespace {
		return nil, errors.New("metadata names another object than the path does")
	}
	if at[Doc](form, "spec") == nil {
		return nil, errors.New("field spec should be not nil, got nil in request")
	}
	var stored any // a nil Doc in an interface would not be nil
	if old != nil {
		stored = old
	}
	merged, err := a.merge(a.kind.Schema(), nil, form["spec"], stored)
	if err != nil {
		return nil, err
	}
	spec := at[Doc](merged)
	known := a.referencesIn(old)
	for _, to := range a.referencesIn(spec) {
		// XC is known to check only the references to origin pools.
		if to.kind == catalog.OriginPool && t.lookup(to) == nil && !slices.Contains(known, to) {
			return nil, fmt.Errorf("origin_pool %s/%s does not exist", to.namespace, to.name)
		}
	}
	if a.kind == catalog.AppFirewall && t.options.NoBotDefense {
		resetBotActions(spec)
		resetBotActions(at[Doc](spec, "detection_settings"))
	}
	return spec, checkDenials(spec)
}

func resetBotActions(settings Doc) {
	if settings["bot_protection_setting"] != nil {
		delete(settings, "bot_protection_setting")
		settings["default_bot_setting"] = Doc{}
	}
}

// checkDenials refuses a policy rule that both denies a request and relaxes the WAF for it.
func checkDenials(spec Doc) error {
	for _, rule := range at[[]any](spec, "rule_list", "rules") {
		action := at[Doc](rule, "spec", "waf_action")
		relaxes := action["waf_skip_processing"] != nil || action["app_firewall_detection_control"] != nil
		if relaxes && cmp.Or(at[string](rule, "spec", "action"), "DENY") == "DENY" {
			return fmt.Errorf("rule %s: WAF action cannot be configured for a rule with action DENY", at[string](rule, "metadata", "name"))
		}
	}
	return nil
}
