package xc_test

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/fault"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

//proves:path-segment injection: A name is one segment of a path
func FuzzPath(f *testing.F) {
	for _, name := range []string{"shop", "example.com", "", ".", "..", "a/../b", "%2e%2e", "a?b", "a#b", "a\n", "{name}", `a\b`} {
		f.Add("prod", name)
	}
	for _, namespace := range []string{"dev", "*", "", "Prod", "prod/../system"} {
		f.Add(namespace, "shop")
	}
	f.Fuzz(func(t *testing.T, namespace, name string) {
		s := &stub{handle: func(w http.ResponseWriter, r *http.Request) {
			dir, last := path.Split(path.Clean(r.URL.Path))
			if r.URL.Host != "xc.invalid" || last != name || r.URL.EscapedPath() != r.URL.Path || r.URL.RawQuery != "response_format=GET_RSP_FORMAT_READ" ||
				!slices.Contains([]string{"/api/config/namespaces/prod/app_firewalls/", "/api/config/namespaces/shared/app_firewalls/"}, dir) {
				t.Errorf("%q and %q led to %s", namespace, name, r.URL)
			}
			fmt.Fprint(w, "{}")
		}}
		_, err := s.reader().Get(t.Context(), object.Ref{Kind: catalog.AppFirewall, Namespace: namespace, Name: name})
		if refused := fault.Is(err, fault.InvalidArgument) || fault.Is(err, fault.NamespaceForbidden); refused != (s.requests.Load() == 0) {
			t.Errorf("%d requests, and %v", s.requests.Load(), err)
		}
	})
}

//proves:reader scope: What a tool is given to read with cannot write
func TestAReaderCannotWrite(t *testing.T) {
	s := &stub{handle: reply(200, "{}")}
	for _, op := range []catalog.Op{catalog.AppFirewall.Replace(), catalog.AppFirewall.Create(), "app_firewall.API.Delete"} {
		err := s.reader().Query(t.Context(), xc.Query{Op: op, Namespace: "prod", Name: "shop", Body: object.Doc{}}, new(struct{}))
		if err == nil || s.requests.Load() != 0 {
			t.Errorf("%s gave %v", op, err)
		}
	}
}

//proves:foreign-items scope: Objects that XC mixes in from other namespaces are dropped
func TestListKeepsToItsNamespaceAndAdmitsGaps(t *testing.T) {
	const items = `"items":[{"name":"b","namespace":"prod"},{"name":"x","namespace":"dev"},{"name":"a","namespace":"prod","disabled":true}]`
	for body, partial := range map[string]bool{`{` + items + `,"errors":[]}`: false, `{` + items + `,"errors":[{"code":"EUNKNOWN"}]}`: true} {
		got, err := (&stub{handle: reply(200, body)}).reader().List(t.Context(), xc.Selection{Kind: catalog.AppFirewall, Namespace: "prod"})
		if len(got) != 2 || got[0].Name != "a" || !got[0].Disabled || got[1].Name != "b" || (err != nil) != partial {
			t.Fatalf("got %+v, %v", got, err)
		}
		expect(t, got[0].Decode(new(object.Doc)), fault.ResponseInvalid, "missing")
	}
}

func TestReferrersElsewhereAreOnlyCounted(t *testing.T) {
	s := &stub{handle: reply(200, `{"referring_objects":[{"name":"x","namespace":"dev"},{"name":"a","namespace":"prod"}]}`)}
	got, err := s.reader().Referrers(t.Context(), shop)
	if err != nil || got.Hidden != 1 || !slices.Equal(got.Refs, []object.Ref{{Namespace: "prod", Name: "a"}}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestAnObjectComesOutMasked(t *testing.T) {
	s := &stub{handle: reply(200, `{"metadata":{"labels":{"token":"hunter2"},"annotations":{"secret":"hunter2"}},"spec":{"n":9007199254740993,"password":"hunter2"}}`)}
	o, _ := s.reader().Get(t.Context(), shop)
	spec, err := o.Spec()
	const want = `[{"token":"[masked]"},{"secret":"[masked]"},{"n":9007199254740993,"password":"[masked]"}]`
	if got := object.Encode([]any{o.Labels, o.Annotations, spec}); err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestVerifyTellsMissingFromEmptyWithOneRequest(t *testing.T) {
	for status, exists := range map[int]bool{200: true, 403: true, 404: false, 500: false} {
		s := &stub{handle: reply(status, "{}")}
		r := s.reader()
		for range 2 {
			if err := r.Verify(t.Context(), "prod"); (err == nil) != exists || s.requests.Load() != 1 {
				t.Errorf("%d gave %v after %d requests", status, err, s.requests.Load())
			}
		}
	}
}

//proves:generated-object scope: An object that XC generated from a parent is never written
func TestFormIsWholeOrRefused(t *testing.T) {
	const (
		form = `{"metadata":{"name":"shop"},"spec":{"n":9007199254740993,"password":"kept"},"resource_version":""}`
		read = `{"resource_version":"7","system_metadata":{"uid":"u","tenant":"acme"}}`
	)
	for _, tt := range []struct {
		namespace, form, read string
		want                  fault.Code
	}{
		{},
		{namespace: "shared", want: fault.NamespaceProtected},
		{form: `{"metadata":{"name":"shop"},"spec":null}`, want: fault.ResponseInvalid},
		{form: `{"metadata":{"name":"other"},"spec":{}}`, want: fault.ResponseInvalid},
		{read: `{"resource_version":"7","system_metadata":{"owner_view":{"kind":"http_loadbalancer"}}}`, want: fault.KindNotWritable},
		{read: `{"resource_version":"7","system_metadata":{"tenant":"ves-io"}}`, want: fault.KindNotWritable},
	} {
		s := &stub{handle: func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.RawQuery, "FOR_REPLACE") {
				fmt.Fprint(w, `{"resource_version":"7","replace_form":`+cmp.Or(tt.form, form)+`}`)
			} else {
				fmt.Fprint(w, cmp.Or(tt.read, read))
			}
		}}
		ref := shop
		ref.Namespace = cmp.Or(tt.namespace, ref.Namespace)
		read, _ := s.reader().Get(t.Context(), shop)
		read.Ref = ref
		got, err := s.reader().Form(t.Context(), read)
		if tt.want != "" {
			expect(t, err, tt.want, "")
		} else if body := string(got.Body()); body != strings.Replace(form, `""`, `"7"`, 1) || got.UID != "u" {
			t.Errorf("got %s, %v", body, err)
		}
	}
}
