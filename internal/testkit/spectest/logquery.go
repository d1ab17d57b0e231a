package spectest

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The files type "aggs" as a bare object. Its shape and these limits come from
// F5's protobuf types and from reports of live use.
const (
	maxLimit = 500
	maxTopK  = 100
)

var step = regexp.MustCompile(`^[1-9]\d*[smh]$`)

// source is one kind of log and what it can be aggregated by.
type source struct {
	rpc           string // how its operations' names start
	fields        string
	combinations  string // the fields of a multi_field_aggregation
	nests         bool   // takes sub_aggs
	noCardinality bool
}

var sources = []source{
	{
		rpc: ".SecurityEvents", nests: true,
		fields: `ACTION API_EP ASN ATTACK_TYPE BOT_CLASSIFICATION BOT_NAME BOT_TYPE BROWSER_TYPE CITY COUNTRY DEVICE_TYPE DOMAIN
			JA4_TLS_FINGERPRINT METHOD NAMESPACE REQ_RISK RESP_CODE RESP_CODE_DETAILS SEC_EVENT_NAME SEC_EVENT_TYPE SERVICE_POLICY
			SERVICE_POLICY_RESULT SIGNATURE SIGNATURE_ACCURACY SIGNATURE_CONTEXT SIGNATURE_ID SIGNATURE_NAME SIGNATURE_STATE SRC_IP
			SRC_SITE THREAT_CAMPAIGN THREAT_CAMPAIGN_NAME THREAT_LEVEL TLS_FINGERPRINT URI USER VH_NAME VIOLATION VIOLATION_RATING WAF_MODE`,
		combinations: `DOMAIN_METHOD_REQ_PATH SEC_EVENT_TYPE_ACTION SRC_IP_COUNTRY VH_NAME_NAMESPACE`,
	},
	{
		rpc: ".AccessLog",
		fields: `API_ENDPOINT APP_TYPE ASN AUTHORITY BROWSER_TYPE CITY COUNTRY DEVICE_TYPE DST DST_INSTANCE DST_SITE JA4_TLS_FINGERPRINT
			METHOD REMOTE_LOCATION REQ_PATH RSP_CODE RSP_CODE_CLASS RSP_CODE_DETAILS SCHEME SRC SRC_INSTANCE SRC_IP SRC_SITE
			TLS_CIPHER_SUITE TLS_FINGERPRINT TLS_VERSION USER VH_NAME VH_TYPE VISITOR_ID`,
	},
	{
		rpc: ".AuditLog", noCardinality: true,
		fields: `AUTHORITY DST DST_INSTANCE DST_SITE METHOD REQ_PATH RSP_CODE SCHEME SRC SRC_INSTANCE SRC_SITE TRANSPORT USER`,
	},
	{
		rpc:    ".SecurityIncidents",
		fields: `ASN CITY COUNTRY INCIDENT_ID INCIDENT_TYPE INTENT LAST_STATUS SRC_IP TLS_FINGERPRINT USER_ID VH_NAME`,
	},
	{
		rpc:    ".SuspiciousUserLogs",
		fields: `ASN CITY COUNTRY SRC_IP SUSPICION_LOG_TYPE THREAT_LEVEL USER VH_NAME`,
	},
}

// logQuery checks what the files do not say about a log search.
func (v *validator) logQuery(rpc string, body map[string]any) {
	i := slices.IndexFunc(sources, func(s source) bool { return strings.Contains(rpc, s.rpc) })
	if i < 0 {
		return
	}
	v.between("body.limit", body["limit"], 0, maxLimit)
	v.aggregations("body.aggs", sources[i], body["aggs"], sources[i].shapes())
}

// shapes returns the aggregations that the source offers, by name.
func (s source) shapes() map[string]*schema {
	object := func(members map[string]*schema) *schema { return &schema{Type: "object", Properties: members} }
	enum := func(values string) *schema { return &schema{Type: "string", Enum: strings.Fields(values)} }
	topK := &schema{Type: "integer"}
	shapes := map[string]*schema{
		"date_aggregation":  object(map[string]*schema{"step": text}),
		"field_aggregation": object(map[string]*schema{"field": enum(s.fields), "topk": topK}),
	}
	if s.combinations != "" {
		shapes["multi_field_aggregation"] = object(map[string]*schema{"field": enum(s.combinations), "topk": topK})
	}
	if !s.noCardinality {
		shapes["cardinality_aggregation"] = object(map[string]*schema{"field": enum(s.fields)})
	}
	return shapes
}

// nested names the only aggregation that may sit under another.
var nested = map[string]string{"date_aggregation": "field_aggregation", "field_aggregation": "cardinality_aggregation"}

func (v *validator) aggregations(path string, s source, aggs any, shapes map[string]*schema) {
	entries, _ := aggs.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		entry, _ := entries[name].(map[string]any)
		if len(entry) != 1 {
			v.report(path+"."+name, "must hold exactly one aggregation")
			continue
		}
		for kind, value := range entry {
			if args, ok := value.(map[string]any); ok && shapes[kind] != nil {
				v.aggregation(path+"."+name+"."+kind, s, kind, args)
			} else {
				v.report(path+"."+name+"."+kind, "is not an aggregation that is allowed here")
			}
		}
	}
}

func (v *validator) aggregation(path string, s source, kind string, args map[string]any) {
	shapes := s.shapes()
	if inner, ok := nested[kind]; ok && s.nests {
		shapes[kind].Properties["sub_aggs"] = anyObject
		v.aggregations(path+".sub_aggs", s, args["sub_aggs"], map[string]*schema{inner: shapes[inner]})
	}
	v.value(path, shapes[kind], args)
	v.between(path+".topk", args["topk"], 0, maxTopK)
	if kind != "date_aggregation" {
		if args["field"] == nil {
			v.report(path+".field", "is required")
		}
	} else if got, _ := args["step"].(string); !step.MatchString(got) {
		v.report(path+".step", "%q is not a number of s, m or h", got)
	}
}

func (v *validator) between(path string, value any, low, high int64) {
	number, _ := value.(json.Number)
	if n, err := number.Int64(); err == nil && (n < low || n > high) {
		v.report(path, "%d is not from %d to %d", n, low, high)
	}
}
