package logs

import (
	"cmp"
	"net/netip"
	"net/textproto"
	"strings"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/secret"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/waap"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/sanitize"
)

// sealed holds what a visitor sent where no encoder or logger reaches it. Under
// any verb, fmt prints a pointer to a pointer as an address.
type sealed[T any] struct{ value **T }

func seal[T any](value T) sealed[T] { return sealed[T]{new(&value)} }

func (s sealed[T]) open() (value T) {
	if s.value != nil {
		value = **s.value
	}
	return value
}

// sent is what the visitor sent, unmasked, as XC logged it.
type sent struct {
	path, query, userAgent, ja3, ja4, scheme string
	forwardedFor                             string
	port                                     int
	// headers is a JSON object, or a string that holds one.
	headers any
}

func (r record) sent() sent {
	return sent{
		path: r.raw("req_path"), query: r.raw("req_params"), userAgent: r.raw("user_agent"),
		ja3: r.raw("tls_fingerprint"), ja4: r.raw("ja4_tls_fingerprint"), headers: r["req_headers"],
		scheme: r.raw("scheme"), port: int(r.number("dst_port")), forwardedFor: r.raw("x_forwarded_for"),
	}
}

// The Raw methods are for the server's own judgement. What they return must not
// reach a result, a plan, an error or a log.

// RawPath returns the path with its tokens.
func (r Request) RawPath() string { return cmp.Or(r.sent.open().path, string(r.Path)) }

// RawQuery returns the query string with its values.
func (r Request) RawQuery() string { return r.sent.open().query }

// RawUserAgent returns the whole User-Agent header.
func (r Request) RawUserAgent() string { return cmp.Or(r.sent.open().userAgent, r.UserAgent) }

// RawUser returns XC's name for the client, which may hold a cookie's value.
func (s Sighting) RawUser() string { return s.user.open() }

// RawHeaders returns the request's headers, or nil if the record has none, as
// access logs do not. Complete says that a header that is not among them was not sent.
func (r Request) RawHeaders() (headers textproto.MIMEHeader, complete bool) {
	logged := r.sent.open().headers
	if text, isText := logged.(string); isText {
		if err := object.Decode([]byte(text), &logged); err != nil {
			return nil, false
		}
	}
	members, _ := logged.(object.Doc)
	if len(members) == 0 {
		return nil, false
	}
	headers = textproto.MIMEHeader{}
	complete = true
	for name, value := range members {
		text, ok := value.(string)
		complete = complete && ok
		if ok {
			headers.Add(name, text)
		}
	}
	return headers, complete && headers.Get("X-Volterra-Truncated-Hdr") != "true"
}

// ForMatching returns the request as routes and exclusions see it.
func (r Request) ForMatching() waap.Request {
	return waap.Request{Domain: waap.Hostname(r.Domain), Path: r.RawPath(), Method: r.Method}
}

// RawContext returns where the finding is, in the words of an exclusion. Like
// [Request.RawPath], it is for the server's own judgement.
func (f Finding) RawContext() waap.Detection {
	part, name := f.splitContext()
	return waap.Detection{Context: "CONTEXT_" + strings.ToUpper(part), ContextName: name}
}

// JA3 returns the client's TLS fingerprint, or "".
func (r Request) JA3() string { return r.sent.open().ja3 }

// JA4 returns the client's JA4 TLS fingerprint, or "".
func (r Request) JA4() string { return r.sent.open().ja4 }

// Scheme returns http or https, or "" if the record does not say.
func (r Request) Scheme() string {
	if scheme := r.sent.open().scheme; scheme != "" {
		return scheme
	}
	headers, _ := r.RawHeaders()
	return cmp.Or(headers.Get("Scheme"), headers.Get(":scheme"))
}

// Port returns dst_port, or 0. In an access log that is the origin's port, and not the one
// on which the request came in.
func (r Request) Port() int { return r.sent.open().port }

// SamePath returns the filter for the requests to this path, with any token in it.
// A query is shown with its result, so it must not hold the token.
func (r Request) SamePath() Filter { return Like("path", string(r.Path)) }

// showValues puts the visitor's values in the fields, for an operator who asked for them.
func (r *Request) showValues() { r.Params = sanitize.Text(sanitize.Query(r.RawQuery()), maxText) }

func (e *Event) showValues() {
	e.Request.showValues()
	for _, findings := range [][]Finding{e.Signatures, e.Violations} {
		for i := range findings {
			findings[i].showValue()
		}
	}
}

// show decodes a record, with the visitor's values only if the operator asked for them.
func (l Log[R]) show(reader *xc.Reader, r record) R {
	decoded := l.decode(r)
	withValues, ok := any(&decoded).(interface{ showValues() })
	//guard:hide-values ok && reader.ShowsValues() => ok
	if ok && reader.ShowsValues() {
		withValues.showValues()
	}
	return decoded
}

// Decode reads one record as XC sends it, with visitors' values hidden.
func (l Log[R]) Decode(doc object.Doc) R { return l.decode(doc) }

// maskIn masks a value wherever one of XC's sentences repeats it.
func maskIn(sentence, value string) string {
	if value == "" {
		return sentence
	}
	return strings.ReplaceAll(sentence, value, secret.Mask)
}

// ForwardedFor returns the address for which the sender says that it forwards the request:
// the one before its own in the header. It is invalid if there is none. Anyone can forge the
// header, but a real proxy writes that entry itself.
func (r Request) ForwardedFor() netip.Addr {
	var previous netip.Addr
	for entry := range strings.SplitSeq(r.sent.open().forwardedFor, ",") {
		addr, _ := netip.ParseAddr(strings.TrimSpace(entry))
		addr = addr.Unmap().WithZone("")
		if addr == r.Addr() {
			break
		}
		previous = addr
	}
	return previous
}

// RawInput returns the finding's context as XC counts it. Like [Request.RawPath], it is for
// the server's own judgement.
func (f Finding) RawInput() string { return f.context.open() }
