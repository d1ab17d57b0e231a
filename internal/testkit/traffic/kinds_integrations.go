package traffic

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// integrationKinds are false positives of apps, devices, partners and the site's own tools.
var integrationKinds = []Kind{
	// Phones synchronise calendars, with a method that the WAF does not allow.
	{"caldav-phones", Legitimate, func(s *scene) {
		for _, c := range s.strangers(24, "iOS/18.5 dataaccessd/1.0") {
			path := "/calendars/" + s.token(12) + "/default/"
			for _, when := range s.every(9 * time.Hour) {
				s.arriveAt(c, when).send("REPORT", path).violation("VIOL_METHOD", "request").answered(http.StatusMultiStatus)
			}
		}
	}},
	// A word processor tries to lock each document that a visitor opens. The site refuses, and serves the file.
	{"office-document-lock", Legitimate, func(s *scene) {
		for _, c := range s.visitors(19) {
			path := "/forms/" + s.oneOf("claim", "order", "consent") + ".docx"
			const agent = "Microsoft Office Word 2014"
			visit := s.arrive(c).quickly()
			visit.get("/forms/")
			visit.send("LOCK", path).header("User-Agent", agent).violation("VIOL_METHOD", "request").answered(http.StatusMethodNotAllowed)
			visit.get(path).header("User-Agent", agent)
		}
	}},
	// The company's link checker, which XC classes as malicious, walks the site every other night.
	{"own-link-checker", Legitimate, func(s *scene) {
		checker := s.servers(1, "LinkChecker/10.4 (webmaster@"+Domain+")")[0]
		checker.template.Bot = sim.Bot{Class: "malicious", Name: "LinkChecker", Type: "Web Spider"}
		for _, night := range s.every(48 * time.Hour) {
			walk := s.arriveAt(checker, night).quickly()
			walk.get("/robots.txt")
			walk.get("/sitemap.xml")
			for range 120 {
				walk.send(http.MethodHead, s.page())
			}
		}
	}},
	// A price comparison partner fetches its feed with a library that XC classes as malicious.
	{"feed-fetcher", Legitimate, func(s *scene) {
		partner := s.servers(1, "Mozilla/3.0 (compatible; Indy Library)")[0]
		partner.template.Bot = sim.Bot{Class: "malicious", Name: "Indy Library", Type: "Spam Bot"}
		key := s.token(20)
		for _, when := range s.every(4 * time.Hour) {
			s.arriveAt(partner, when).get("/feeds/products.csv").query("key", key)
		}
	}},
	// A backup load balancer checks health without a Host header.
	{"check-without-host", Legitimate, func(s *scene) {
		for _, c := range s.servers(2, "-") {
			for _, when := range s.every(25 * time.Minute) {
				s.arriveAt(c, when).quickly().get("/healthz").violation("VIOL_HTTP_PROTOCOL_NO_HOST_HEADER_IN_HTTP_", "request")
			}
		}
	}},
	// A reseller's servers send the conditions of a search as the body of a GET.
	{"get-with-body", Legitimate, func(s *scene) {
		senders := s.servers(3, "python-requests/2.31.0")
		for _, when := range s.every(35 * time.Minute) {
			s.arriveAt(pick(s.random, senders...), when).get("/index/"+s.oneOf("parts", "models")+"/_search").violation("VIOL_HTTP_PROTOCOL_BODY_IN_GET_OR_HEAD_REQUEST", "request")
		}
	}},
	// Meters end each reading with a zero byte, and have a new mobile address every time.
	{"meters-with-zero-byte", Legitimate, func(s *scene) {
		for _, c := range s.strangers(290, "QUECTEL_MODULE") {
			s.arrive(c).post("/ingest/reading").violation("VIOL_HTTP_PROTOCOL_NULL_IN_REQUEST", "request").answered(http.StatusCreated)
		}
	}},
	// A warehouse's handheld scanners send Content-Length twice, from one address, in each shift.
	{"handheld-scanners", Legitimate, func(s *scene) {
		warehouse := s.servers(1, "Mozilla/4.0 (compatible; MSIE 6.0; Windows CE)")[0]
		for _, shift := range s.every(24 * time.Hour) {
			work := s.arriveAt(warehouse, shift)
			for range 45 {
				work.get("/wms/next")
				work.post("/wms/pick").violation("VIOL_HTTP_PROTOCOL_SEVERAL_CONTENT_LENGTH_HEADERS", "request").answered(pick(s.random, 200, 200, 200, 200, 409))
			}
		}
	}},
	// A supplier's invoices have an unescaped ampersand now and then.
	{"ampersand-in-invoices", Legitimate, func(s *scene) {
		supplier := s.servers(1, "SAP NetWeaver Application Server (1.0;750)")[0]
		for _, night := range s.every(24 * time.Hour) {
			batch := s.arriveAt(supplier, night).quickly()
			for i := range 70 {
				r := batch.post("/edi/invoices").answered(http.StatusAccepted)
				if i%23 == 4 {
					r.violation("VIOL_XML_MALFORMED", "request")
				}
			}
		}
	}},
	// Buyers' purchasing systems start a session with cXML, which always has a document type.
	{"punch-out-catalogue", Legitimate, func(s *scene) {
		for _, c := range s.strangers(4, "Procurement Network/1.0") {
			for range s.number(2, 9) {
				s.arrive(c).post("/punchout/setup").body("text/xml", `<!DOCTYPE cXML SYSTEM "http://xml.cxml.example/cXML.dtd"><cXML payloadID="`+s.token(12)+`">`)
			}
		}
	}},
	// An agency imports a whole catalogue once, in minutes. Many descriptions have links.
	{"catalogue-import", Legitimate, func(s *scene) {
		batch := s.arrive(s.servers(1, "axios/1.7.2")[0]).quickly()
		batch.post("/rest/token")
		for i := range 650 {
			text := "<p>Machine washable.</p>"
			if i%3 == 0 {
				text += fmt.Sprintf(`<a href="https://maker.example/sizes/%d">Size guide</a>`, s.number(1, 40))
			}
			batch.send(http.MethodPut, fmt.Sprintf("/rest/products/SKU-%d", 10000+i)).field("description", text)
		}
	}},
	// Build machines, new each time, fetch the GraphQL schema with a token and then run their queries.
	{"schema-for-builds", Legitimate, func(s *scene) {
		for _, c := range s.strangers(28, "node-fetch/1.0") {
			build := s.arrive(c).quickly()
			build.post("/content/token")
			build.post("/content/graphql").field("query", "query IntrospectionQuery { __schema { types { name } } }").violation("VIOL_GRAPHQL_INTROSPECTION_QUERY", "request")
			for range 8 {
				build.post("/content/graphql").field("query", "{ articles { title } }")
			}
		}
	}},
	// A new version of an app sends only the hash of a stored query, which the WAF cannot parse.
	{"persisted-queries", Legitimate, func(s *scene) {
		for _, c := range s.strangers(160, "Tickets/12.0 okhttp/4.12.0") {
			visit := s.arriveAt(c, s.momentInLast(30*time.Hour))
			visit.get("/mobile/flags")
			for range s.number(2, 6) {
				visit.post("/mobile/graphql").violation("VIOL_GRAPHQL_MALFORMED", "request")
			}
		}
	}},
	// An app uploads a crash report at its next start.
	{"crash-reports", Legitimate, func(s *scene) {
		for _, c := range s.strangers(42, "Dalvik/2.1.0 (Linux; U; Android 14)") {
			visit := s.arrive(c).quickly()
			visit.post("/diagnostics/crash").field("trace", "java.lang."+s.oneOf("IllegalStateException", "OutOfMemoryError")+" at java.lang.reflect.Method.invoke").answered(http.StatusAccepted)
			visit.get("/v3/home")
			visit.get("/v3/inbox")
		}
	}},
	// An app's sign-out call says that it is JSON and has no body.
	{"empty-json-body", Legitimate, func(s *scene) {
		for _, c := range s.strangers(64, "Dart/3.4 (dart:io)") {
			visit := s.arrive(c)
			visit.get("/v1/balance")
			visit.get("/v1/statements")
			visit.send(http.MethodDelete, "/v1/sessions/"+s.token(20)).violation("VIOL_JSON_MALFORMED", "request").answered(http.StatusNoContent)
		}
	}},
	// An identity provider looks up each user with a SCIM filter.
	{"scim-filter", Legitimate, func(s *scene) {
		senders := s.servers(5, "IdP SCIM Client 1.0.0")
		for _, when := range s.every(2 * time.Hour) {
			sync := s.arriveAt(pick(s.random, senders...), when).quickly()
			sync.get("/scim/v2/Users").query("filter", `userName eq "`+s.token(6)+`@corp.example" and active eq true`)
			sync.send(http.MethodPatch, "/scim/v2/Users/"+s.token(18))
		}
	}},
	// A message service posts customers' replies. Those with a picture carry its address.
	{"text-message-webhook", Legitimate, func(s *scene) {
		for i, c := range s.strangers(85, "SmsProxy/1.1") {
			r := s.arrive(c).post("/sms/inbound").field("Body", s.oneOf("YES", "STOP", "Here it is"))
			if i%6 == 0 {
				r.field("MediaUrl0", "https://media.sms.example/"+s.token(20))
			}
		}
	}},
	// An alerting system posts a burst of alerts during one outage, and repeats those that fail.
	{"alert-storm", Legitimate, func(s *scene) {
		sender := s.servers(1, "Alertmanager/0.27.0")[0]
		for _, when := range s.every(6 * time.Hour) {
			s.arriveAt(sender, when).post("/oncall/alerts").field("summary", "Watchdog")
		}
		storm := s.arrive(sender)
		for range 90 {
			storm.post("/oncall/alerts").field("summary", "Probe of http://localhost:9100/metrics failed").answered(pick(s.random, 200, 200, 503))
		}
	}},
	// A release job publishes a Windows installer each day.
	{"installer-upload", Legitimate, func(s *scene) {
		builder := s.servers(1, "curl/8.7.1")[0]
		for i, when := range s.every(22 * time.Hour) {
			job := s.arriveAt(builder, when)
			job.send(http.MethodPut, fmt.Sprintf("/artifacts/4.2.%d/setup.exe", i)).violation("VIOL_FILE_UPLOAD_IN_BODY", "request").answered(http.StatusCreated)
			job.send(http.MethodPut, fmt.Sprintf("/artifacts/4.2.%d/checksums.txt", i)).answered(http.StatusCreated)
		}
	}},
	// Scientists' scripts query a map service that the site keeps in its CGI folder.
	{"map-service", Legitimate, func(s *scene) {
		for _, c := range s.strangers(16, "Mozilla/5.0 QGIS/33400") {
			visit := s.arrive(c).quickly()
			visit.get("/cgi-bin/mapserv").query("REQUEST", "GetCapabilities")
			for range s.number(10, 55) {
				visit.get("/cgi-bin/mapserv").query("REQUEST", "GetMap").query("BBOX", fmt.Sprintf("%d,54,21,%d", s.number(10, 20), s.number(55, 65)))
			}
		}
	}},
	// A search engine follows the site's own links to articles whose titles read like SQL.
	{"crawled-article-titles", Legitimate, func(s *scene) {
		crawlers := s.servers(6, googlebot)
		for _, when := range s.every(3 * time.Hour) {
			crawl := s.arriveAt(pick(s.random, crawlers...), when)
			crawl.browse(5)
			crawl.get("/advice/" + s.oneOf("select-a-wine-from-the-list", "how-to-select-tiles-from-samples", "oiling-a-drop-leaf-table")).answered(pick(s.random, 200, 304))
		}
	}},
	// A translation service returns texts that have placeholders and markup, for each language.
	{"translation-delivery", Legitimate, func(s *scene) {
		sender := s.servers(1, "Ruby")[0]
		for _, when := range s.every(33 * time.Hour) {
			batch := s.arriveAt(sender, when).quickly()
			for _, language := range []string{"de", "es", "ja", "pl", "tr"} {
				batch.send(http.MethodPut, "/i18n/"+language).field("basket.count", "{{count}} "+language).field("footer.terms", `<a href="https://`+Domain+"/"+language+`/terms">`)
			}
		}
	}},
	// Customers' programs use an API whose Prefer header names a callback address. Some keys have expired.
	{"api-callback-header", Legitimate, func(s *scene) {
		for i, c := range s.strangers(13, "Go-http-client/2.0") {
			status := http.StatusAccepted
			if i%6 == 5 {
				status = http.StatusUnauthorized
			}
			callback := "respond-async; callback=https://" + strings.ToLower(s.token(7)) + ".example/done"
			for range s.number(3, 25) {
				s.arrive(c).post("/v1/renders").header("Prefer", callback).answered(status)
			}
		}
	}},
}
