package sim

import (
	"fmt"
	"strings"
)

// fields lists the values that an aggregation's field may take. A value stands
// for the record key of the same name in lower case, or for the key after "=".
func (s Source) fields() string {
	switch s {
	case Events:
		return `ACTION API_EP=api_endpoint ASN ATTACK_TYPE=attack_types.name BOT_CLASSIFICATION=bot_info.classification
			BOT_NAME=bot_info.name BOT_TYPE=bot_info.type BROWSER_TYPE CITY COUNTRY DEVICE_TYPE DOMAIN JA4_TLS_FINGERPRINT
			METHOD NAMESPACE REQ_RISK RESP_CODE=rsp_code RESP_CODE_DETAILS=rsp_code_details SEC_EVENT_NAME SEC_EVENT_TYPE
			SERVICE_POLICY=policy_hits.policy_hits.policy SERVICE_POLICY_RESULT=policy_hits.policy_hits.result
			SIGNATURE=signatures.id_name SIGNATURE_ACCURACY=signatures.accuracy SIGNATURE_CONTEXT=signatures.context
			SIGNATURE_ID=signatures.id SIGNATURE_NAME=signatures.name SIGNATURE_STATE=signatures.state SRC_IP SRC_SITE
			THREAT_CAMPAIGN=threat_campaigns.id_name THREAT_CAMPAIGN_NAME=threat_campaigns.name THREAT_LEVEL TLS_FINGERPRINT
			URI=req_path USER VH_NAME VIOLATION=violations.name VIOLATION_RATING WAF_MODE`
	case AccessLogs:
		return `API_ENDPOINT APP_TYPE ASN AUTHORITY BROWSER_TYPE CITY COUNTRY DEVICE_TYPE DST DST_INSTANCE DST_SITE
			JA4_TLS_FINGERPRINT METHOD REMOTE_LOCATION REQ_PATH RSP_CODE RSP_CODE_CLASS RSP_CODE_DETAILS SCHEME SRC SRC_INSTANCE
			SRC_IP SRC_SITE TLS_CIPHER_SUITE TLS_FINGERPRINT TLS_VERSION USER VH_NAME VH_TYPE VISITOR_ID=_visitor_id`
	case AuditLogs:
		return `AUTHORITY DST DST_INSTANCE DST_SITE METHOD REQ_PATH RSP_CODE SCHEME SRC SRC_INSTANCE SRC_SITE TRANSPORT USER`
	case Incidents:
		return `ASN CITY COUNTRY INCIDENT_ID INCIDENT_TYPE INTENT LAST_STATUS SRC_IP TLS_FINGERPRINT USER_ID VH_NAME`
	case SuspiciousUsers:
		return `ASN CITY COUNTRY SRC_IP SUSPICION_LOG_TYPE THREAT_LEVEL USER VH_NAME`
	default:
		return ""
	}
}

// key returns the record key that an aggregation's field stands for.
func (s Source) key(field string) (string, error) {
	for entry := range strings.FieldsSeq(s.fields()) {
		name, key, renamed := strings.Cut(entry, "=")
		switch {
		case name != field:
		case renamed:
			return key, nil
		default:
			return strings.ToLower(name), nil
		}
	}
	return "", fmt.Errorf("unknown value %q for enum KeyField of %s", field, s)
}

// combination returns the record keys that a multi-field aggregation's field stands for.
func (s Source) combination(field string) ([]string, error) {
	for _, keys := range [][]string{{"sec_event_type", "action"}, {"domain", "method", "req_path"}, {"src_ip", "country"}, {"vh_name", "namespace"}} {
		if s == Events && strings.ToUpper(strings.Join(keys, "_")) == field {
			return keys, nil
		}
	}
	return nil, fmt.Errorf("unknown value %q for enum MultiKeyField of %s", field, s)
}
