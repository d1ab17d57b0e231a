package pagetest

import (
	"bytes"
	"cmp"
	"html"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/service"
	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/object"
)

// Fields are what a form sends.
type Fields = map[string]any

// A Browser keeps cookies, and has a device.
type Browser struct {
	Device *Device
	// Origin is where it believes that it is. Via, if set, is the server that it reaches.
	Origin, Via string
	// Prefix is the path of the server's public URL.
	Prefix string
	// Header is laid over the headers that a browser would send.
	Header http.Header

	t       testing.TB
	cookies map[string]*http.Cookie
	// address is the page that this tab shows, and hidden has the hidden fields of its forms.
	address string
	hidden  Fields
}

// New returns a browser at origin.
func New(t testing.TB, origin, via string) *Browser {
	return &Browser{Device: NewDevice(), Origin: origin, Via: via, t: t, cookies: map[string]*http.Cookie{}}
}

// NewTab returns another tab of the browser, with the same cookies and device.
func (b *Browser) NewTab() *Browser {
	tab := *b
	tab.hidden = nil
	return &tab
}

// A Reply is the page's.
type Reply struct {
	Status int
	Header http.Header
	Body   string
}

// Do sends one request.
func (b *Browser) Do(method, path string, body []byte) Reply {
	b.t.Helper()
	request, err := http.NewRequestWithContext(b.t.Context(), method, cmp.Or(b.Via, b.Origin)+path, bytes.NewReader(body))
	if err != nil {
		b.t.Fatal(err)
	}
	_, host, _ := strings.Cut(b.Origin, "://")
	request.Host = cmp.Or(b.Header.Get("Host"), host)
	request.Close = true
	if method == http.MethodPost {
		request.Header.Set("Origin", b.Origin)
	}
	maps.Copy(request.Header, b.Header)
	for _, cookie := range b.cookies {
		request.AddCookie(cookie)
	}
	response, err := new(http.Transport).RoundTrip(request)
	if err != nil {
		b.t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		b.t.Fatal(err)
	}
	for _, cookie := range response.Cookies() {
		b.cookies[cookie.Name] = cookie
	}
	return Reply{response.StatusCode, response.Header, string(text)}
}

var hiddenField = regexp.MustCompile(`<input type="hidden" name="([^"]+)" value="([^"]*)"`)

// Go shows the page at a path in this tab, and returns it.
func (b *Browser) Go(path string) string {
	b.t.Helper()
	page := b.Do(http.MethodGet, path, nil).Body
	b.address = path
	b.hidden = Fields{}
	for _, field := range hiddenField.FindAllStringSubmatch(page, -1) {
		b.hidden[field[1]] = html.UnescapeString(field[2])
	}
	return page
}

// Reload returns the tab's page as it is now.
func (b *Browser) Reload() string {
	b.t.Helper()
	return b.Go(b.address)
}

// Read returns the page of a plan, or the overview if id is empty.
func (b *Browser) Read(id string) string {
	b.t.Helper()
	return b.Go(b.Prefix + service.PlanPath(id))
}

// Post sends a form, with the hidden fields of the tab's page unless fields has others.
// The reply has a code if the action failed.
func (b *Browser) Post(action string, fields Fields) gjson.Result {
	b.t.Helper()
	form := Fields{}
	maps.Copy(form, b.hidden)
	maps.Copy(form, fields)
	reply := b.Do(http.MethodPost, b.Prefix+service.PagePath+"/"+action, object.Encode(form))
	if !gjson.Valid(reply.Body) || gjson.Get(reply.Body, "code").Exists() == (reply.Status == http.StatusOK) {
		b.t.Fatalf("%s: %d %s", action, reply.Status, reply.Body)
	}
	return gjson.Parse(reply.Body)
}

// OK ends the test if an action failed.
func (b *Browser) OK(reply gjson.Result) gjson.Result {
	b.t.Helper()
	if reply.Get("code").Exists() {
		b.t.Fatal(reply.Raw)
	}
	return reply
}

// Sign gets an action's challenge, and returns the device's answer without sending it.
func (b *Browser) Sign(action string, fields Fields) any {
	b.t.Helper()
	options := b.OK(b.Post(action+"/begin", fields))
	if options.Get("user").Exists() {
		return b.Device.Create(b.Origin, options)
	}
	return b.Device.Get(b.Origin, options)
}

// Use sends a form that takes a passkey.
func (b *Browser) Use(action string, fields Fields) gjson.Result {
	b.t.Helper()
	form := Fields{"answer": b.Sign(action, fields)}
	maps.Copy(form, fields)
	return b.Post(action, form)
}

// Open follows a link that the command line printed.
func (b *Browser) Open(link string) gjson.Result {
	b.t.Helper()
	address, err := url.Parse(link)
	if err != nil {
		b.t.Fatal(err)
	}
	b.Origin = address.Scheme + "://" + address.Host
	b.Prefix = strings.TrimSuffix(address.Path, service.LinkPath)
	reply := b.Post("open-link", Fields{"code": address.Fragment})
	if !reply.Get("code").Exists() {
		b.Go(reply.Get("next").Str)
	}
	return reply
}

// Enrol adds a user's first passkey, which signs them in.
func (b *Browser) Enrol(link string) *Browser {
	b.t.Helper()
	b.OK(b.Open(link))
	b.OK(b.Use("enrol", Fields{"name": "Laptop"}))
	return b
}

var (
	subject = regexp.MustCompile(`name="subject" value="([^"]+)"`)
	toType  = regexp.MustCompile(`Type <code>([^<]+)</code>`)
)

// Ballot fills in the form on a plan's page.
func (b *Browser) Ballot(id string) Fields {
	b.t.Helper()
	page := b.Read(id)
	found := subject.FindStringSubmatch(page)
	if found == nil {
		b.t.Fatalf("the page offers no approval: %s", page)
	}
	fields := Fields{"plan": id, "subject": found[1]}
	if name := toType.FindStringSubmatch(page); name != nil {
		fields["typed"] = name[1]
	}
	return fields
}

// Approve reads a plan and approves it.
func (b *Browser) Approve(id string) {
	b.t.Helper()
	b.OK(b.Use("approve", b.Ballot(id)))
}
