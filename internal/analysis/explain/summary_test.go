package explain

import (
	"strings"
	"testing"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/logs"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

func decoded(t *testing.T, text string) logs.Event {
	t.Helper()
	var doc object.Doc
	if err := object.Decode([]byte(text), &doc); err != nil {
		t.Fatal(err)
	}
	return logs.Events.Decode(doc)
}

func TestEachKindOfBlockNamesItsOwnEngine(t *testing.T) {
	const policy = `"sec_event_type":"svc_policy_sec_event","action":"block",`
	hit := func(members string) string { return `"policy_hits":{"policy_hits":[{` + members + `}]}` }
	for members, want := range map[string]string{
		policy + hit(`"result":"rate_limiter_drop","policy":"logins"`):                                                 "a rate limit: rate limit logins.",
		policy + `"sec_event_name":"Threat Mesh",` + hit(`"result":"deny","policy":"unrelated"`):                       "Threat Mesh: the address's attacks",
		policy + `"threat_mesh_details":{"tenant_count":4}`:                                                            "Threat Mesh: the address's attacks",
		policy + hit(`"result":"allow","policy":"unrelated","malicious_user_mitigate_action":"MUM_BLOCK_TEMPORARILY"`): "malicious user mitigation: a temporary block",
		hit(`"result":"deny","policy":"unrelated","malicious_user_mitigate_action":"MUM_BLOCK_TEMPORARILY"`):           "malicious user mitigation: a temporary block",
		policy + hit(`"result":"deny","policy":"office","malicious_user_mitigate_action":"MUM_NONE"`):                  "service policy: policy office.",
		`"sec_event_type":"ddos_sec_event","action":"block"`:                                                           "DDoS protection",
	} {
		e := decoded(t, "{"+members+"}")
		got := summarize(e)
		if !strings.Contains(got, "was blocked by "+want) || strings.Contains(got, "unrelated") {
			t.Errorf("%s:\n got %s\nwant %s", members, got, want)
		}
	}
}
