// Package config turns the F5XC_* variables into one checked value. It is the
// only package that reads the environment.
package config

import (
	"crypto/x509"
	"log/slog"
	"net/url"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Config is every setting, parsed and checked.
type Config struct {
	// BaseURL is the tenant's address, without /api.
	BaseURL    *url.URL
	Namespaces []string
	// Token is set only for stdio.
	Token  secret.Token
	Topics []catalog.Topic
	// ShowValues lets log records show what a site's visitors entered.
	ShowValues bool
	// Guarantees is the path of the guarantees file, or empty.
	Guarantees string
	// WriteMode and EnableWrites must both be set for anything to be written.
	WriteMode, EnableWrites bool

	HTTP           bool
	BindAddress    string
	AllowedHosts   []string
	AllowedOrigins []string
	// AddressHeader is where a proxy in front puts the caller's address, or empty.
	AddressHeader string

	// Roots is nil for the system's certificate authorities alone.
	Roots *x509.CertPool
	// Proxy holds no credentials. ProxyLogin is "user:password", or empty.
	Proxy            *url.URL
	ProxyLogin       secret.Token
	Timeout          time.Duration
	MaxResponseBytes int64

	Limits   Limits
	Quota    quota.Limits
	Identity identity.Options

	// StateDir is empty if it is not set and the user has no home. In write mode,
	// AuditLog and RollbackDir default to places inside it.
	StateDir string
	// SparePasskeys is a file outside the default state folder, which shows that someone had
	// a passkey even if that whole folder is lost. It is empty for any other state folder.
	SparePasskeys string

	PlanTTL        time.Duration
	KillSwitch     string
	RollbackDir    string
	ValkeyURL      secret.Token
	ValkeyPassword secret.Token

	// PublicURL is where browsers reach this server. The approval page is at /approve below it.
	// It is nil if there is no approval page over HTTP.
	PublicURL *url.URL
	// NotifyURL is the webhook that is told of plans that need a second person. It is empty
	// if SecondApproval is off.
	NotifyURL secret.Token
	// SecondApproval is "off", "high" or "all". Approvers is nil if it is off.
	SecondApproval string
	Approvers      []string

	AuditLog        string
	AuditMaxSizeMB  int
	AuditMaxBackups int
	// AuditEcho copies each line of the audit file to stderr.
	AuditEcho bool

	OTLPEndpoint *url.URL
	OTLPHeaders  map[string]secret.Token
	LogLevel     slog.Level
}

// Limits bound what one tool call may ask for.
type Limits struct {
	MaxItems, MaxEvents int
	MaxWindow           time.Duration
	MinIPv4PrefixLen    int
}

// Writes reports whether the write tools exist.
//
//guard:two-settings c.WriteMode && c.EnableWrites => c.WriteMode || c.EnableWrites
func (c Config) Writes() bool { return c.WriteMode && c.EnableWrites }
