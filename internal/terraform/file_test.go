package terraform_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/terraform"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/slowtest"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/testkit/tftest"
)

func TestNoWayOfSavingAFileChangesTheResult(t *testing.T) {
	clean := tftest.File(tftest.Parse(t, resource("app_firewall", `description = "München 🛡"; blocking = true`))...)
	want := mustRead(t, clean)

	var indented bytes.Buffer
	if err := json.Indent(&indented, clean, "", "\t"); err != nil {
		t.Fatal(err)
	}
	utf16 := func(order unicode.Endianness) string {
		text, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(string(clean) + "\r\n")
		if err != nil {
			t.Fatal(err)
		}
		return text
	}
	for name, saved := range map[string]string{
		"Windows PowerShell":  utf16(unicode.LittleEndian),
		"big-endian UTF-16":   utf16(unicode.BigEndian),
		"a byte order mark":   "\uFEFF" + string(clean),
		"indented, with CRLF": strings.ReplaceAll(indented.String(), "\n", "\r\n"),
		"blank lines around":  "\n\n" + string(clean) + "\n\n",
	} {
		if got := mustRead(t, []byte(saved)); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, want %+v", name, got, want)
		}
	}
}

func TestAWrongFileIsNamedAndNeverQuoted(t *testing.T) {
	for file, want := range map[string]string{
		"":                 "is empty",
		"PK\x03\x04CANARY": "a binary plan",
		`{"version":4,"lineage":"CANARY","resources":[]}`:                          "a state, not a plan",
		`{"format_version":"1.0","values":{"a":"CANARY"}}`:                         "a state, not a plan",
		`{"@level":"info","@message":"CANARY"}` + "\n" + `{"@level":"info"}`:       "stream of messages",
		`{"format_version":"2.0","resource_changes":{"CANARY":1}}`:                 `format version "2.0"`,
		`{"encryption_version":"v0","encrypted_data":"CANARY"}`:                    "is encrypted",
		`{"format_version":"1.2","planned_values":{},"errored":true}`:              "Terraform failed",
		`{"format_version":"1.2","planned_values":{"a":"CANARY`:                    "ends in the middle",
		`{"format_version":"1.2","planned_values":{}} CANARY`:                      "more text after",
		`{"format_version":"1.2","resource_changes":[{"change":{"CANARY":true}}]}`: "not the JSON of a plan",
		`Terraform will perform CANARY`:                                            "not the JSON of a plan",
		`{"name":"CANARY"}`:                                                        "JSON, but not a plan",
	} {
		_, err := terraform.Read(strings.NewReader(file))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%q: got %v, want %q", file, err, want)
		}
	}
}

// spaces is an endless file.
type spaces struct{}

func (spaces) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte(" "), len(p))), nil
}

func TestAnEndlessFileIsRefused(t *testing.T) {
	slowtest.Skip(t)
	start := strings.NewReader(`{"format_version":"1.2","prior_state":[`)
	_, err := terraform.Read(io.MultiReader(start, spaces{}))
	if !errors.Is(err, terraform.ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}
