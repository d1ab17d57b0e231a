package config

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/identity"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/access/quota"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// Parse checks the settings and fills in the defaults. Its error has one line
// for each bad setting, and quotes no value that could be a secret.
func (s Settings) Parse() (Config, error) {
	p := &parser{Settings: &s, problems: slices.Clone(s.environmentErrors)}
	const (
		hour      = 3600
		day       = 86400
		unbounded = math.MaxInt
	)
	c := Config{
		BaseURL:      p.baseURL(),
		Namespaces:   p.namespaces(),
		Token:        p.serverToken(),
		Topics:       p.topics(),
		ShowValues:   p.flag(&s.ShowValues),
		Guarantees:   p.path(&s.Guarantees),
		WriteMode:    p.choice(&s.Mode, "read", "write") == "write",
		EnableWrites: p.flag(&s.EnableWrites),
		HTTP:         p.choice(&s.Transport, "stdio", "streamable-http", "http") != "stdio",

		Roots:            p.roots(),
		Timeout:          p.seconds(&s.Timeout, bounds{fallback: 20, least: 1, most: 300}),
		MaxResponseBytes: int64(p.number(&s.MaxResponseBytes, bounds{fallback: 64 << 20, least: 1 << 10, most: 1 << 30})),

		Limits: Limits{
			MaxItems:         p.number(&s.MaxItems, bounds{fallback: 200, least: 1, most: 10_000}),
			MaxEvents:        p.number(&s.MaxEvents, bounds{fallback: 100, least: 1, most: 500}),
			MaxWindow:        time.Duration(p.number(&s.MaxWindow, bounds{fallback: 31 * 24, least: 1, most: 24 * 366})) * time.Hour,
			MinIPv4PrefixLen: p.number(&s.MinIPv4PrefixLen, bounds{fallback: 16, least: 1, most: 32}),
		},
		Quota: quota.Limits{
			PerUser: p.number(&s.Rate, bounds{fallback: 60, least: 1, most: unbounded}),
			Global:  p.number(&s.GlobalRate, bounds{fallback: 300, least: 1, most: unbounded}),
			Loop:    p.number(&s.LoopThreshold, bounds{fallback: 5, least: 0, most: unbounded}),
		},
		Identity: identity.Options{
			CacheTTL:         p.seconds(&s.IdentityCacheTTL, bounds{fallback: 300, least: 0, most: day}),
			RefusedPerMinute: p.number(&s.AuthRate, bounds{fallback: 30, least: 1, most: unbounded}),
			AllowService:     p.flag(&s.AllowServiceCreds),
		},

		PlanTTL:        p.seconds(&s.PlanTTL, bounds{fallback: 300, least: 1, most: hour}),
		KillSwitch:     p.path(&s.KillSwitch),
		RollbackDir:    p.path(&s.RollbackDir),
		ValkeyURL:      p.valkeyURL(),
		ValkeyPassword: secret.New(s.ValkeyPassword),

		AuditLog:        p.auditLog(),
		AuditMaxSizeMB:  p.number(&s.AuditMaxSizeMB, bounds{fallback: 100, least: 1, most: 1 << 20}),
		AuditMaxBackups: p.number(&s.AuditMaxBackups, bounds{fallback: 0, least: 0, most: unbounded}),
		AuditEcho:       p.flag(&s.AuditEcho),

		OTLPEndpoint: p.otlpEndpoint(),
		OTLPHeaders:  p.otlpHeaders(),
	}
	_ = c.LogLevel.UnmarshalText([]byte(p.choice(&s.LogLevel, "info", "debug", "warn", "error"))) // slog knows all four
	c.Proxy, c.ProxyLogin = p.proxy()
	p.listener(&c)
	p.state(&c)
	p.approval(&c)
	return c, errors.Join(p.problems...)
}

// A parser collects problems instead of stopping at the first. Its methods take
// a pointer to a field of Settings, which gives both the value and the name.
type parser struct {
	*Settings
	problems []error
}

func (p *parser) refuse(setting *string, format string, args ...any) {
	for field, value := range reflect.ValueOf(p.Settings).Elem().Fields() {
		if field.IsExported() && value.Addr().Interface() == any(setting) {
			p.problems = append(p.problems, fmt.Errorf("%s: %s", field.Tag.Get("envconfig"), fmt.Sprintf(format, args...)))
		}
	}
}

// choice returns one of choices; the first is the default.
func (p *parser) choice(setting *string, choices ...string) string {
	value := keyword(*setting)
	if slices.Contains(choices, value) {
		return value
	}
	if value != "" {
		p.refuse(setting, "must be one of %s", strings.Join(choices, ", "))
	}
	return choices[0]
}

func (p *parser) flag(setting *string) bool {
	value := keyword(*setting)
	on := slices.Contains([]string{"true", "1", "yes", "on"}, value)
	if !on && !slices.Contains([]string{"", "false", "0", "no", "off"}, value) {
		p.refuse(setting, "must be true or false")
	}
	return on
}

// bounds are the values that a numeric setting may have, and the one that it has if it is not set.
type bounds struct{ fallback, least, most int }

func (p *parser) number(setting *string, b bounds) int {
	value := strings.TrimSpace(*setting)
	if value == "" {
		return b.fallback
	}
	n, err := strconv.Atoi(value)
	switch {
	case err == nil && b.least <= n && n <= b.most:
		return n
	case b.most == math.MaxInt:
		p.refuse(setting, "must be a whole number, %d or more", b.least)
	default:
		p.refuse(setting, "must be a whole number from %d to %d", b.least, b.most)
	}
	return b.fallback
}

func (p *parser) seconds(setting *string, b bounds) time.Duration {
	return time.Duration(p.number(setting, b)) * time.Second
}

func (p *parser) namespaces() []string {
	names := list(p.Namespaces)
	if len(names) == 0 {
		p.refuse(&p.Namespaces, "required: the namespaces that the server may read, such as prod,shared")
	}
	for i, name := range names {
		if !dnsLabel.MatchString(name) {
			p.refuse(&p.Namespaces, "item %d is not a namespace name; list each one, with commas between and no wildcards", i+1)
		}
	}
	return names
}

// topics reads "waf,posture" or "all,-dns". A topic with a minus is off wherever it stands
// in the list. A list with only such topics starts from all.
func (p *parser) topics() []catalog.Topic {
	all := catalog.Topics()
	var on, off []catalog.Topic
	for i, item := range list(p.Topics) {
		name, excluded := strings.CutPrefix(item, "-")
		topic := catalog.Topic(strings.TrimSpace(name))
		switch {
		case item == "all":
			on = append(on, all...)
		case !slices.Contains(all, topic):
			p.refuse(&p.Topics, "%s is not a topic; the topics are %s, or all", describe(name, i), strings.Trim(fmt.Sprint(all), "[]"))
		case excluded && topic == catalog.Core:
			p.refuse(&p.Topics, "core is always on")
		case excluded:
			off = append(off, topic)
		default:
			on = append(on, topic)
		}
	}
	return slices.DeleteFunc(slices.Clone(all), func(t catalog.Topic) bool {
		included := on == nil || slices.Contains(on, t)
		excluded := slices.Contains(off, t)
		return t != catalog.Core && (excluded || !included)
	})
}

// describe quotes item i of a list if it is a word, and so not a misplaced secret.
func describe(item string, i int) string {
	if word.MatchString(item) {
		return strconv.Quote(item)
	}
	return fmt.Sprintf("item %d", i+1)
}

var word = regexp.MustCompile(`^[a-z_ -]{1,20}$`)

func (p *parser) auditLog() string {
	if keyword(p.AuditLog) == "stderr" {
		return ""
	}
	return p.path(&p.AuditLog)
}

// path refuses what only a shell would expand. An MCP client passes it on as it
// stands, and the kill switch would then watch a file that nobody will make.
func (p *parser) path(setting *string) string {
	value := strings.TrimSpace(*setting)
	if strings.HasPrefix(value, "~") || strings.ContainsAny(value, `$"`) || strings.HasPrefix(value, "'") {
		p.refuse(setting, "holds quotes, or an unexpanded ~ or $; give the full path")
		return ""
	}
	mustBeFull := setting == &p.KillSwitch || setting == &p.StateDir
	if mustBeFull && value != "" && !filepath.IsAbs(value) {
		p.refuse(setting, "must be a full path, since an MCP client may start the server anywhere")
	}
	return value
}

func keyword(value string) string { return strings.ToLower(strings.TrimSpace(value)) }

// list splits a comma list into distinct keywords.
func list(value string) []string {
	var items []string
	for item := range strings.SplitSeq(value, ",") {
		item = keyword(item)
		if item != "" && !slices.Contains(items, item) {
			items = append(items, item)
		}
	}
	return items
}
