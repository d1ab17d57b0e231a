package sim

import (
	"cmp"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/xc/catalog"
)

// maxAuditRecords bounds what an endless run of writes can leave behind.
const maxAuditRecords = 2000

// EditAs is Edit by a user at a time: it sets the object's modification time
// and leaves the audit record of a Replace.
func (t *Tenant) EditAs(user string, when time.Time, kind catalog.Kind, namespace, name string, edit func(form Doc)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	o, err := t.find(address{kind, namespace, name})
	must(err)
	form := clone(o.form())
	edit(form)
	next := o.edited(clone(form))
	next.modified = timestamp(when)
	stored := t.store(next)
	t.audit(namespace, auditEntry{
		time: when, user: user, kind: kind, verb: "Replace", method: http.MethodPut, path: kind.Get().Path(namespace, name),
		status: http.StatusOK, request: encode(stored.form()),
	})
}

// audited adds each write that reaches h, refused or not, to the audit log.
func (t *Tenant) audited(kind catalog.Kind, verb string, h handler) handler {
	return func(c call) (Doc, error) {
		doc, err := h(c)
		entry := auditEntry{
			time: time.Now(), user: c.user.login(), kind: kind, verb: verb, method: c.Method, path: c.URL,
			status: http.StatusOK, request: c.Body,
		}
		if err != nil {
			entry.status = refusalOf(err).status
			entry.failed = true
		} else if verb == "Create" {
			entry.created = encode(doc)
		}
		if t.namespaces[c.namespace] != nil {
			t.audit(c.namespace, entry)
		}
		return doc, err
	}
}

func (t *Tenant) audit(namespace string, entry auditEntry) {
	t.appendRecords(AuditLogs, namespace, []*record{newRecord(namespace, entry.time, entry.doc)})
	logs := t.in(namespace).records
	logs[AuditLogs] = logs[AuditLogs][max(len(logs[AuditLogs])-maxAuditRecords, 0):]
}

func (u User) login() string { return cmp.Or(u.Email, u.Name) }

type auditEntry struct {
	time               time.Time
	user               string
	kind               catalog.Kind
	verb, method, path string
	status             int
	failed             bool
	request, created   []byte
}

// doc attaches the request's body, secrets and all, and never the version before.
// XC does not publish the keys of the bodies, so a client must not count on these.
func (e auditEntry) doc() Doc {
	outcome := "succeeded"
	if e.failed {
		outcome = "failed"
	}
	rpc := fmt.Sprintf("ves.io.schema.%s.API.%s", e.kind, e.verb)
	doc := Doc{
		"time": timestamp(e.time), "@timestamp": timestamp(e.time), "user": e.user, "peer_CN": "prism",
		"method": e.method, "req_path": e.path, "rsp_code": strconv.Itoa(e.status), "scheme": "https", "authority": Host,
		rpc + ".user_message": fmt.Sprintf("%s of %s %s", rpc, e.kind, outcome), rpc + ".request_body": string(e.request),
	}
	if e.created != nil {
		doc[rpc+".response_body"] = string(e.created)
	}
	return doc
}
