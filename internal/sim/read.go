package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

func (t *Tenant) list(kind catalog.Kind) handler {
	return func(c call) (Doc, error) {
		wanted, err := parseSelector(c.params.Get("label_filter"))
		if err != nil {
			return nil, err
		}
		namespaces := []string{c.namespace}
		if t.options.ListsIncludeShared && c.namespace != "shared" && t.namespaces[c.namespace] != nil {
			namespaces = append(namespaces, "shared")
		}
		withSpecs := c.params.Has("report_fields") && !t.options.ListsWithoutSpecs
		items := []Doc{}
		for _, ns := range namespaces {
			objects := t.in(ns).objects[kind]
			for _, name := range slices.Sorted(maps.Keys(objects)) {
				o := objects[name]
				if wanted.matches(at[Doc](o.metadata, "labels")) {
					items = append(items, o.listItem(withSpecs))
				}
			}
		}
		failures := []Doc{}
		for _, message := range t.options.ListErrors {
			failures = append(failures, Doc{"code": "EINTERNAL", "message": message, "error_obj": nil})
		}
		return Doc{"items": items, "errors": failures}, nil
	}
}

func (o *object) listItem(withSpec bool) Doc {
	item := Doc{
		"tenant": TenantID, "namespace": o.namespace, "name": o.name, "uid": o.uid, "owner_view": o.owner,
		"labels": o.metadata["labels"], "annotations": o.metadata["annotations"],
		"description": o.metadata["description"], "disabled": o.metadata["disable"],
		"metadata": nil, "system_metadata": nil, "get_spec": nil, "status_set": []any{},
	}
	if withSpec {
		item["metadata"] = o.metadata
		item["system_metadata"] = o.systemMetadata()
		item["get_spec"] = o.readSpec()
	}
	return o.trim(item)
}

// responseFormat returns the name of a format given by name or by number.
func responseFormat(given string) (string, error) {
	for number, name := range []string{"DEFAULT", "FOR_CREATE", "FOR_REPLACE", "STATUS", "READ", "REFERRING_OBJECTS", "BROKEN_REFERENCES"} {
		if given == "GET_RSP_FORMAT_"+name || cmp.Or(given, "0") == strconv.Itoa(number) {
			return name, nil
		}
	}
	return "", fmt.Errorf("parsing field response_format: %q is not a valid value", given)
}

func (t *Tenant) get(kind catalog.Kind) handler {
	return func(c call) (Doc, error) {
		o, err := t.find(address{kind, c.namespace, c.name})
		if err != nil {
			return nil, err
		}
		return t.render(o, c)
	}
}

// render answers a Get. Each format fills its own members and leaves the rest empty.
func (t *Tenant) render(o *object, c call) (Doc, error) {
	format, err := responseFormat(c.params.Get("response_format"))
	if err != nil {
		return nil, err
	}
	out := Doc{
		"create_form": nil, "replace_form": nil, "metadata": nil, "system_metadata": nil, "spec": nil, "status": []any{},
		"referring_objects": []any{}, "deleted_referred_objects": []any{}, "disabled_referred_objects": []any{},
	}
	if !t.options.NoResourceVersion {
		out["resource_version"] = o.version
	}
	if format == "DEFAULT" || format == "STATUS" {
		out["status"] = []Doc{{
			"object_refs": []Doc{t.reference(o.address)},
			"conditions":  []Doc{{"type": "Operational", "status": "Success", "reason": "", "last_update_time": o.created}},
		}}
	}
	switch format {
	case "DEFAULT", "READ":
		out["metadata"] = o.metadata
		out["system_metadata"] = o.systemMetadata()
		out["spec"] = o.readSpec()
	case "FOR_CREATE":
		form := withoutSecrets(o.form())
		at[Doc](form, "metadata")["name"] = ""
		out["create_form"] = form
	case "FOR_REPLACE":
		out["replace_form"] = t.replaceForm(o)
	case "REFERRING_OBJECTS":
		if !t.options.Quirks.NoReferrers {
			out["referring_objects"] = t.referrers(o.address)
		}
	case "BROKEN_REFERENCES":
		out["deleted_referred_objects"], out["disabled_referred_objects"] = t.brokenReferences(o)
	}
	return o.trim(out), nil
}

// trim removes from a Get response or a List item the members that the object's kind lacks.
func (o *object) trim(doc Doc) Doc {
	switch o.kind {
	case catalog.OriginPool, "cdn_cache_rule", "bot_defense_app_infrastructure":
		delete(doc, "status")
		delete(doc, "status_set")
	case "bigip_virtual_server", "public_ip":
		delete(doc, "create_form")
	case "service_policy_set":
		delete(doc, "create_form")
		delete(doc, "replace_form")
	default:
	}
	return doc
}

func (t *Tenant) replaceForm(o *object) Doc {
	form := o.form()
	if t.options.StripReplaceFormSecrets {
		form = withoutSecrets(form)
	}
	if !t.options.NoResourceVersion {
		form["resource_version"] = "" // sent back as it is, this turns the version check off
	}
	return form
}

func namespaceObject(name string) *object {
	a := address{kind: "namespace", name: name}
	return &object{
		address: a, metadata: a.metadataFrom(nil), spec: Doc{}, uid: uuid("namespace", name), version: "1700000000",
		creator: "platform@example.com", created: longAgo,
		readSpec: func() json.RawMessage { return encode(Doc{}) }, references: func() []address { return nil },
	}
}

func (t *Tenant) getNamespace(c call) (Doc, error) {
	if t.namespaces[c.namespace] == nil {
		return nil, refuse(http.StatusNotFound, "ves.io.schema.namespace.Object: %s does not exist in namespace ", c.namespace)
	}
	return t.render(namespaceObject(c.namespace), c)
}
