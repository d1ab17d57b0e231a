package config

import (
	"errors"
	"os"
	"reflect"
	"runtime"
	"strings"

	"github.com/kelseyhightower/envconfig"
)

// Settings are the variables as typed. They are all strings, under their full
// names, because envconfig stops at the first bad value, echoes it, and falls
// back from a prefixed name to the bare one.
type Settings struct {
	Tenant            string `envconfig:"F5XC_TENANT"`
	APIURL            string `envconfig:"F5XC_API_URL"`
	Namespaces        string `envconfig:"F5XC_ALLOWED_NAMESPACES"`
	Token             string `envconfig:"F5XC_API_TOKEN"`
	TokenFile         string `envconfig:"F5XC_API_TOKEN_FILE"`
	Mode              string `envconfig:"F5XC_MCP_MODE"`
	EnableWrites      string `envconfig:"F5XC_MCP_ENABLE_WRITES"`
	Topics            string `envconfig:"F5XC_MCP_TOPICS"`
	ShowValues        string `envconfig:"F5XC_MCP_SHOW_VALUES"`
	Guarantees        string `envconfig:"F5XC_MCP_GUARANTEES"`
	Transport         string `envconfig:"F5XC_MCP_TRANSPORT"`
	BindHost          string `envconfig:"F5XC_MCP_BIND_HOST"`
	BindPort          string `envconfig:"F5XC_MCP_BIND_PORT"`
	AllowNonLoopback  string `envconfig:"F5XC_MCP_ALLOW_NON_LOOPBACK_BIND"`
	AllowedHosts      string `envconfig:"F5XC_MCP_ALLOWED_HOSTS"`
	AllowedOrigins    string `envconfig:"F5XC_MCP_ALLOWED_ORIGINS"`
	AddressHeader     string `envconfig:"F5XC_MCP_CLIENT_ADDRESS_HEADER"`
	CABundle          string `envconfig:"F5XC_MCP_CA_BUNDLE"`
	Proxy             string `envconfig:"F5XC_MCP_HTTPS_PROXY"`
	Timeout           string `envconfig:"F5XC_MCP_TIMEOUT_S"`
	MaxResponseBytes  string `envconfig:"F5XC_MCP_MAX_RESPONSE_BYTES"`
	MaxItems          string `envconfig:"F5XC_MCP_MAX_ITEMS"`
	MaxEvents         string `envconfig:"F5XC_MCP_MAX_EVENTS"`
	MaxWindow         string `envconfig:"F5XC_MCP_MAX_QUERY_WINDOW_H"`
	Rate              string `envconfig:"F5XC_MCP_RATE_PER_MINUTE"`
	GlobalRate        string `envconfig:"F5XC_MCP_GLOBAL_RATE_PER_MINUTE"`
	LoopThreshold     string `envconfig:"F5XC_MCP_LOOP_THRESHOLD"`
	IdentityCacheTTL  string `envconfig:"F5XC_MCP_IDENTITY_CACHE_TTL_S"`
	AuthRate          string `envconfig:"F5XC_MCP_AUTH_RATE_PER_MINUTE"`
	AllowServiceCreds string `envconfig:"F5XC_MCP_ALLOW_SERVICE_CREDENTIALS"`
	PlanTTL           string `envconfig:"F5XC_MCP_PLAN_TTL_S"`
	MinIPv4PrefixLen  string `envconfig:"F5XC_MCP_MIN_IPV4_PREFIX_LEN"`
	KillSwitch        string `envconfig:"F5XC_MCP_WRITE_KILL_SWITCH"`
	PublicURL         string `envconfig:"F5XC_MCP_PUBLIC_URL"`
	SecondApproval    string `envconfig:"F5XC_MCP_SECOND_APPROVAL"`
	Approvers         string `envconfig:"F5XC_MCP_APPROVERS"`
	NotifyURL         string `envconfig:"F5XC_MCP_NOTIFY_URL"`
	StateDir          string `envconfig:"F5XC_MCP_STATE_DIR"`
	RollbackDir       string `envconfig:"F5XC_MCP_ROLLBACK_DIR"`
	ValkeyURL         string `envconfig:"F5XC_MCP_VALKEY_URL"`
	ValkeyPassword    string `envconfig:"F5XC_MCP_VALKEY_PASSWORD"`
	AuditLog          string `envconfig:"F5XC_MCP_AUDIT_LOG"`
	AuditMaxSizeMB    string `envconfig:"F5XC_MCP_AUDIT_MAX_SIZE_MB"`
	AuditMaxBackups   string `envconfig:"F5XC_MCP_AUDIT_MAX_BACKUPS"`
	AuditEcho         string `envconfig:"F5XC_MCP_AUDIT_ECHO"`
	OTLPEndpoint      string `envconfig:"F5XC_MCP_OTLP_ENDPOINT"`
	OTLPHeaders       string `envconfig:"F5XC_MCP_OTLP_HEADERS"`
	LogLevel          string `envconfig:"F5XC_MCP_LOG_LEVEL"`

	// environmentErrors are those met in reading the environment, such as a misspelt setting.
	environmentErrors []error
	// userStateDir comes only from the environment, so settings made in code never reach it.
	userStateDir string
	// userConfigDir also comes only from the environment.
	userConfigDir string
}

// OverHTTP reports whether the settings ask for the HTTP transport.
func (s Settings) OverHTTP() bool { return strings.HasSuffix(keyword(s.Transport), "http") }

// Names returns the name of every setting.
func Names() []string {
	var names []string
	for field := range reflect.TypeFor[Settings]().Fields() {
		if field.IsExported() {
			names = append(names, field.Tag.Get("envconfig"))
		}
	}
	return names
}

// FromEnvironment reads the settings. It also unsets every OTEL_* variable,
// which OpenTelemetry would obey over what it is told.
func FromEnvironment() Settings {
	s := Settings{userStateDir: userStateDir(runtime.GOOS, os.Getenv)}
	s.userConfigDir, _ = os.UserConfigDir() // empty for a user with no home
	s.environmentErrors = append(s.environmentErrors, envconfig.Process("", &s))
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		switch {
		case strings.HasPrefix(name, "OTEL_"):
			s.environmentErrors = append(s.environmentErrors, os.Unsetenv(name))
		case name == "MCPGODEBUG" && value != "":
			s.environmentErrors = append(s.environmentErrors, errors.New("MCPGODEBUG: it changes how the MCP library behaves; unset it"))
		default:
			s.environmentErrors = append(s.environmentErrors, checkUnknownVariable(name, value))
		}
	}
	return s
}
