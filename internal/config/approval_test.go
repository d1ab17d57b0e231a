package config_test

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/config"
)

//proves:second-needs-http confirmation: A second approval is not promised over stdio, where the requester owns the settings
func TestASecondApprovalNeedsHTTPAPageAndApprovers(t *testing.T) {
	for complaint, spoil := range map[string]func(*config.Settings){
		"":                                   func(*config.Settings) {},
		"F5XC_MCP_SECOND_APPROVAL: needs":    func(s *config.Settings) { s.Transport, s.Token = "", "token" },
		"F5XC_MCP_SECOND_APPROVAL: required": func(s *config.Settings) { s.SecondApproval = "" },
		"F5XC_MCP_PUBLIC_URL: required":      func(s *config.Settings) { s.PublicURL = " " },
		"F5XC_MCP_APPROVERS: required":       func(s *config.Settings) { s.Approvers = " , " },
		"F5XC_MCP_NOTIFY_URL: must be a URL": func(s *config.Settings) { s.NotifyURL = "http://chat.example.com/hook" },
		"F5XC_MCP_NOTIFY_URL: needs":         func(s *config.Settings) { s.SecondApproval, s.NotifyURL = "", "https://chat.example.com/hook" },
		"F5XC_MCP_APPROVERS: item 1":         func(s *config.Settings) { s.Approvers = "a@example.com; b@example.com" },
	} {
		s := config.Settings{
			Tenant: "acme", Namespaces: "prod", Transport: "http",
			SecondApproval: " High", PublicURL: "waap.example.com", Approvers: "A@example.com, Bo <b@example.com>",
		}
		spoil(&s)
		c, err := s.Parse()
		if err == nil && (complaint != "" || strings.Join(c.Approvers, " ") != "a@example.com b@example.com") {
			t.Errorf("want %q, got the approvers %v", complaint, c.Approvers)
		} else if err != nil && (complaint == "" || !strings.Contains(err.Error(), complaint)) {
			t.Errorf("want %q, got %v", complaint, err)
		}
	}
}

func TestAnAddressIsReadAsABrowserWouldWriteItsOrigin(t *testing.T) {
	for typed, want := range map[string]string{
		" HTTPS://Waap.Example.com:443/mcp/ ": "https://waap.example.com", "waap.example.com:8443": "https://waap.example.com:8443",
		"http://localhost:8765/approve?plan=x": "http://localhost:8765",
		"Tools.example.com/Sec/waap/":          "https://tools.example.com/Sec/waap", "tools.example.com/waap/approve?plan=x": "https://tools.example.com/waap",
		"http://waap.example.com": "", "https://192.0.2.1": "", "https://waap": "", "https://waap.example.com/a b": "", "https://waap.example.com/a/../b": "", "https://a:b@waap.example.com": "",
	} {
		if origin, problem := config.ServerURL(typed); (want == "") != (problem != "") || (origin != nil && origin.String() != want) {
			t.Errorf("%q: got %v, %q", typed, origin, problem)
		}
	}
}
