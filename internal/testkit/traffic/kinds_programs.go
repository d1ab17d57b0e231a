package traffic

import (
	"fmt"
	"net/http"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// programKinds are the false positives of apps, scripts, partners and monitors.
var programKinds = []Kind{
	// An app's User-Agent trips for its 80 users, who each get one 404 too.
	{"app-user-agent", Legitimate, func(s *scene) {
		for _, c := range s.strangers(80, "ShopApp/5.2") {
			agent := fmt.Sprintf("ShopApp/5.2 (Android %d; id; %s)", s.number(11, 15), s.oneOf("SM-A546", "Pixel 8", "CPH2449"))
			visit := s.arrive(c)
			for _, path := range []string{"/app/config", "/app/feed", "/app/profile"} {
				visit.get(path).header("User-Agent", agent)
			}
			visit.get("/app/avatar").header("User-Agent", agent).answered(http.StatusNotFound)
		}
	}},
	// Some bearer tokens have two dashes, and trip on every call until they expire.
	{"bearer-token", Legitimate, func(s *scene) {
		for i, c := range s.strangers(50, "okhttp/4.12.0") {
			token := "Bearer eyJhbGciOiJSUzI1NiJ9." + s.token(40) + "." + s.token(20)
			if i%5 == 0 {
				token += "--" + s.token(12)
			}
			visit := s.arrive(c)
			visit.post("/api/token")
			for range s.number(3, 8) {
				visit.get(s.oneOf("/api/me", "/api/orders", "/api/messages", fmt.Sprintf("/api/orders/%d", s.number(1000, 9999)))).header("Authorization", token)
			}
		}
	}},
	// The site's own script sends one GraphQL query for every customer.
	{"graphql-query", Legitimate, func(s *scene) {
		for _, c := range s.visitors(30) {
			visit := s.arrive(c)
			visit.post("/graphql").field("query", "query Me { me { name } }")
			visit.post("/graphql").field("query", "query Fares { select(kind: RAIL) { from to price } }")
		}
	}},
	// Three customers' spreadsheets refresh an OData feed.
	{"odata-filter", Legitimate, func(s *scene) {
		for _, c := range s.strangers(3, "Microsoft.Data.Mashup") {
			for _, when := range s.every(8 * time.Hour) {
				refresh := s.arriveAt(c, when).quickly()
				refresh.get("/odata/$metadata")
				refresh.get("/odata/"+s.oneOf("Orders", "Invoices")).query("$filter", fmt.Sprintf("Status eq 'open' and Total gt %d", s.number(1, 500)))
			}
		}
	}},
	// An old version of an app sends JSON with a trailing comma, which the origin accepts.
	{"malformed-json", Legitimate, func(s *scene) {
		for _, c := range s.strangers(15, "ShopApp/3.9 CFNetwork/1410 Darwin/22.6.0") {
			for range s.number(1, 3) {
				visit := s.arrive(c)
				visit.get("/app/config")
				visit.post("/app/sync").violation("VIOL_JSON_MALFORMED", "request")
			}
		}
	}},
	// Browsers report the scripts that a content security policy stopped.
	{"csp-report", Legitimate, func(s *scene) {
		for _, c := range s.visitors(35) {
			sample := s.oneOf("eval(function(p,a,c,k", "var c = document.cookie.split", "window.eval(code)")
			s.arrive(c).quickly().post("/csp-report").body("application/csp-report", `{"csp-report":{"script-sample":"`+sample+`"}}`).answered(http.StatusNoContent)
		}
	}},
	// Pages load their pictures through a resizer, which takes an address.
	{"image-resizer", Legitimate, func(s *scene) {
		for _, c := range s.visitors(60) {
			visit := s.arrive(c).quickly()
			for range s.number(3, 12) {
				visit.get("/_image").query("url", fmt.Sprintf("https://media.example/p/%d.jpg", s.number(1, 200))).answered(pick(s.random, 200, 200, 304))
			}
		}
	}},
	// A payment provider posts from four addresses, and one event in eight trips.
	{"payment-webhook", Legitimate, func(s *scene) {
		senders := s.servers(4, "PayCo/1.0 (+https://pay.example/webhooks)")
		for _, when := range s.every(50 * time.Minute) {
			description := fmt.Sprintf("Order %d", s.number(1000, 9999))
			if s.oneIn(8) {
				description += " for Smiths' and Sons"
			}
			s.arriveAt(pick(s.random, senders...), when).post("/webhooks/payments").field("description", description)
		}
	}},
	// A code host posts every push, from changing addresses, and every one trips.
	{"push-webhook", Legitimate, func(s *scene) {
		senders := s.servers(20, "CodeHost-Hookshot/7f3a")
		for _, when := range s.every(3 * time.Hour) {
			body := `{"ref":"main","commits":[{"message":"` + s.oneOf("Fix ../lib import", "Use $(nproc) in the build", "Tidy") + `"}],"links":["a","https://code.example/c/` + s.token(7) + `"]}`
			s.arriveAt(pick(s.random, senders...), when).post("/hooks/push").body("application/json", body).answered(http.StatusAccepted)
		}
	}},
	// A mail service posts incoming messages, with whatever HTML they hold.
	{"inbound-mail", Legitimate, func(s *scene) {
		senders := s.servers(2, "Go-http-client/1.1")
		for _, when := range s.every(2 * time.Hour) {
			s.arriveAt(pick(s.random, senders...), when).post("/inbound/mail").field("body-html", s.oneOf(
				"<p>Thanks, that worked.</p>",
				`<!DOCTYPE html><meta charset="utf-8"><style>td{padding:0}</style><img src="https://mail.example/`+s.token(8)+`">`,
				`<div>Sent from my phone <a href="https://phone.example">`,
			))
		}
	}},
	// One partner sends its stock each night as SOAP, and does nothing else.
	{"soap-partner", Legitimate, func(s *scene) {
		partner := s.servers(1, "Java/17.0.9")[0]
		for _, night := range s.every(24 * time.Hour) {
			batch := s.arriveAt(partner, night).quickly()
			for range 12 {
				batch.post("/services/Stock.svc").body("text/xml", fmt.Sprintf("<s:Body><Item><![CDATA[Bolt M%d]]></Item></s:Body>", s.number(3, 24)))
			}
		}
	}},
	// An uptime monitor, which XC classes as a malicious bot, checks from five places.
	{"uptime-monitor", Legitimate, func(s *scene) {
		for _, c := range s.strangers(5, "SiteWatch/2.0 (uptime check)") {
			c.template.Bot = sim.Bot{Class: "malicious", Name: "SiteWatch", Type: "Network Scanner"}
			for _, when := range s.every(time.Hour) {
				s.arriveAt(c, when).quickly().get("/status")
			}
		}
	}},
	// The company's own monitoring reads a health endpoint that scanners like too.
	{"health-check", Legitimate, func(s *scene) {
		monitor := s.servers(1, "Prometheus/2.53.0")[0]
		for _, when := range s.every(20 * time.Minute) {
			s.arriveAt(monitor, when).quickly().get("/actuator/health")
		}
	}},
	// Desktop clients synchronise files over WebDAV, after a challenge for their password.
	{"webdav", Legitimate, func(s *scene) {
		for _, c := range s.strangers(6, "Mozilla/5.0 (Windows) mirall/3.13.0") {
			home := "/dav/files/" + s.oneOf("ana", "ben", "chen", "dara", "eli", "femi", "gus", "hana") + "/"
			for _, when := range s.every(20 * time.Hour) {
				sync := s.arriveAt(c, when).quickly()
				sync.send("PROPFIND", home).violation("VIOL_METHOD", "request").answered(http.StatusUnauthorized)
				for _, folder := range []string{"", "Documents/", "Photos/"} {
					sync.send("PROPFIND", home+folder).violation("VIOL_METHOD", "request").answered(http.StatusMultiStatus)
				}
				sync.get(home + "Documents/notes.txt")
			}
		}
	}},
	// Card terminals in shops send a header that breaks the protocol.
	{"terminal-firmware", Legitimate, func(s *scene) {
		for _, c := range s.strangers(10, "lwIP/2.1.2") {
			path := fmt.Sprintf("/terminals/%d/heartbeat", s.number(100000, 999999))
			for _, when := range s.every(6 * time.Hour) {
				s.arriveAt(c, when).post(path).violation("VIOL_HTTP_PROTOCOL", "request").answered(http.StatusNoContent)
			}
		}
	}},
}
