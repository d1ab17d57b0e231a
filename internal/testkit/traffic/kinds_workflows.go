package traffic

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// workflowKinds are false positives in the daily work of a site's staff, customers and partners.
var workflowKinds = []Kind{
	// The sign-in link carries the page to return to. Two strangers try to abuse the same parameter.
	{"return-address-abused", Legitimate, func(s *scene) {
		for _, c := range s.visitors(48) {
			page := s.page()
			visit := s.arrive(c)
			visit.get("/signin").query("returnUrl", "https://"+Domain+page)
			if !s.oneIn(4) {
				visit.post("/signin").answered(http.StatusFound)
				visit.get(page)
			}
		}
		for _, c := range s.strangers(2, "") {
			attack := s.arrive(c).quickly()
			for _, target := range []string{"javascript:alert(1)", `https://evil.example/"><script>alert(1)</script>`, "http://127.0.0.1/../../etc/passwd"} {
				attack.get("/signin").query("returnUrl", target).hostile()
			}
		}
	}},
	// Podcast players do not resolve the relative links of a feed, so they send "../" and get their files.
	{"relative-feed-links", Legitimate, func(s *scene) {
		for _, c := range s.strangers(17, "PodPlayer/3.4 (Linux)") {
			for _, when := range s.every(40 * time.Hour) {
				fetch := s.arriveAt(c, when).quickly()
				fetch.get("/podcast/feed/rss.xml")
				path := fmt.Sprintf("/podcast/feed/../audio/episode-%d.mp3", s.number(80, 88))
				fetch.get(path).violation("VIOL_EVASION_DIRECTORY_TRAVERSALS", inURL).answered(pick(s.random, 200, 206))
			}
		}
	}},
	// A new supplier loads its old invoices in a few minutes. A bare ampersand spoils some of the XML.
	{"invoice-backfill", Legitimate, func(s *scene) {
		load := s.arrive(s.servers(1, "Apache-HttpClient/4.5.14 (Java/11.0.22)")[0]).quickly()
		load.post("/edi/token")
		for i := range 600 {
			invoice := load.post("/edi/invoices").answered(http.StatusCreated)
			if i%11 == 0 {
				invoice.violation("VIOL_XML_MALFORMED", "request")
			}
			if s.oneIn(25) {
				invoice.answered(http.StatusConflict)
			}
		}
	}},
	// Videos of damaged goods are longer than the WAF's limit. The origin refuses the very longest.
	{"large-video-upload", Legitimate, func(s *scene) {
		for i, c := range s.visitors(24) {
			claim := fmt.Sprintf("/claims/%d", s.number(100000, 999999))
			visit := s.arrive(c)
			visit.get(claim)
			upload := visit.post(claim + "/attachments").answered(http.StatusCreated)
			if i%2 == 0 {
				upload.violation("VIOL_REQUEST_MAX_LENGTH", "request")
			}
			if i%8 == 4 {
				upload.answered(http.StatusRequestEntityTooLarge)
			}
			visit.get(claim)
		}
	}},
	// Six customers upload a logo as SVG, with all that a drawing program puts into one.
	{"svg-logo-2", Legitimate, func(s *scene) {
		for _, c := range s.visitors(6) {
			drawing := `<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN"><svg xmlns:xlink="http://www.w3.org/1999/xlink"><style>.st0{fill:#E30613}</style><metadata>` + s.token(8)
			visit := s.arrive(c)
			visit.get("/settings/branding")
			for range s.number(1, 2) {
				visit.post("/settings/branding/logo").field("file", drawing).inspectWith("parameter (file)", drawing, xmlNamespace).answered(http.StatusCreated)
				visit.get("/media/logos/" + s.token(10) + ".svg")
			}
		}
	}},
	// Archives go up in chunks, each to an address of its own. Chance trips any short signature, with no quote.
	{"chunked-upload", Legitimate, func(s *scene) {
		for _, c := range s.strangers(9, "") {
			work := s.arrive(c)
			work.get("/transfer")
			work.post("/files/").answered(http.StatusCreated)
			path := fmt.Sprintf("/files/%016x%016x", s.random.Uint64(), s.random.Uint64())
			for chunk := range s.number(20, 70) {
				content := s.token(20)
				if chunk%9 == 4 {
					content += s.oneOf("|ls ", "<?=", "../", "'#", "$(q", "{{x}}", "`rm ")
				}
				work.send(http.MethodPatch, path).body("application/offset+octet-stream", content).unquoted().answered(http.StatusNoContent)
			}
		}
	}},
	// An agent on the company's laptops reports their scheduled tasks, which are command lines.
	{"inventory-agent", Legitimate, func(s *scene) {
		for _, c := range s.strangers(40, "AssetAgent/6.3") {
			path := fmt.Sprintf("/agent/%08x/", s.random.Uint32())
			task := s.oneOf(`C:\Windows\System32\cmd.exe /c cleanup.bat`, `powershell.exe -ExecutionPolicy Bypass -File C:\IT\drives.ps1`, `/bin/sh -c /usr/local/bin/backup`)
			for _, when := range s.every(24 * time.Hour) {
				report := s.arriveAt(c, when).quickly()
				report.get(path + "policy")
				report.post(path+"inventory").field("command", task).inspectWith("parameter (command)", "command="+task, windowsCommand)
			}
		}
	}},
	// A library's catalogue really lives under /cgi-bin/, where scanners also look for routers.
	{"cgi-catalogue", Legitimate, func(s *scene) {
		for _, c := range s.visitors(42) {
			visit := s.arrive(c)
			visit.get("/cgi-bin/koha/opac-search.pl").query("q", s.oneOf("tolkien", "bread baking", "local history"))
			for range s.number(0, 5) {
				visit.get("/cgi-bin/koha/opac-detail.pl").query("biblionumber", fmt.Sprint(s.number(1, 90000)))
			}
		}
		for _, c := range s.strangers(10, "") {
			s.arrive(c).get("/cgi-bin/" + s.oneOf("luci", "ViewLog.asp", "authLogin.cgi", "test-cgi")).answered(http.StatusNotFound).hostile()
		}
	}},
	// The site's owner, who manages orders daily, pastes a tracking script into the settings on one day.
	{"tracking-snippet-setting", Legitimate, func(s *scene) {
		owner := s.strangers(1, "")[0]
		for _, when := range s.every(16 * time.Hour) {
			work := s.arriveAt(owner, when)
			work.post("/manage/session").answered(http.StatusFound)
			for range s.number(4, 10) {
				work.get(s.oneOf("/manage/orders", "/manage/products", "/manage/customers", "/manage/settings"))
			}
		}
		work := s.arrive(owner)
		for range 2 {
			work.get("/manage/settings")
			work.post("/manage/settings").field("head_html", `<script async src="https://tags.example/gtag/js?id=G-`+s.token(8)+`"></script>`).answered(http.StatusFound)
			work.browse(2)
		}
	}},
	// A bad release makes an app crash for a day. Its stack traces go to a host that serves nothing else.
	{"crash-wave", Legitimate, func(s *scene) {
		release := s.burstStart(24 * time.Hour)
		for _, c := range s.strangers(260, "sentry.java.android/7.14.0") {
			for range s.number(1, 2) {
				report := s.arriveAt(c, release.Add(time.Duration(s.number(0, 1400))*time.Minute))
				report.post("/api/4/envelope/").host("errors."+Domain).body("application/x-sentry-envelope", `{"type":"java.lang.IllegalStateException","value":"Fragment not attached"}`)
			}
		}
	}},
	// A Rails session cookie joins its parts with dashes and changes with each answer. XC masks it.
	{"rails-session", Legitimate, func(s *scene) {
		for _, c := range s.visitors(55) {
			visit := s.arrive(c)
			visit.post("/users/sign_in").answered(pick(s.random, 302, 302, 302, 422))
			for range s.number(2, 12) {
				path := s.oneOf("/dashboard", "/notifications", fmt.Sprintf("/projects/%d", s.number(1, 900)), s.page())
				value := s.token(40) + "--" + s.token(16) + "--" + s.token(22)
				visit.get(path).cookie("_shop_session", value).masked().answered(pick(s.random, 200, 200, 200, 200, 200, 304, 302, 404))
			}
		}
	}},
	// The shop's own menu links to categories such as "Dog & Cat", which shoppers and a crawler follow.
	{"category-with-ampersand", Legitimate, func(s *scene) {
		for i, c := range s.visitors(80) {
			category := s.oneOf("Garden", "Toys & Games", "Kitchen")
			if i%3 == 0 {
				category = s.oneOf("Dog & Cat Food", "Vinyl & CD")
			}
			visit := s.arrive(c)
			for page := range s.number(1, 3) {
				visit.get("/products").query("category", category).query("page", fmt.Sprint(page+1))
			}
		}
		crawler := s.servers(1, googlebot)[0]
		for _, when := range s.every(9 * time.Hour) {
			s.arriveAt(crawler, when).get("/products").query("category", s.oneOf("Dog & Cat Food", "Vinyl & CD", "Garden"))
		}
	}},
	// A shop plug-in keeps the source of each visit in two cookies, set after the first page.
	{"order-attribution-cookies", Legitimate, func(s *scene) {
		for _, c := range slices.Concat(s.visitors(110), s.strangers(70, "")) {
			visit := s.arrive(c)
			landing := s.page()
			visit.get(landing)
			source := "typ=organic|||src=" + s.oneOf("google", "bing", "(direct)") + "|||trm=(none)|||id=(none)|||plt=(none)"
			for _, r := range visit.browse(s.number(1, 6)) {
				r.cookie("sbjs_current", source)
				r.cookie("sbjs_current_add", "fd=2026-03-10 09:14:02|||ep=https://"+Domain+landing+"|||rf=(none)")
			}
		}
	}},
	// Teachers paste from Word into numbered blocks of a lesson, which is saved again and again.
	{"pasted-from-word", Legitimate, func(s *scene) {
		for _, c := range s.visitors(8) {
			path := fmt.Sprintf("/lessons/%d/autosave", s.number(100, 9999))
			block := fmt.Sprintf("blocks[%d][html]", s.number(0, 14))
			work := s.arrive(c)
			work.get("/lessons")
			work.post(path).field(block, "<p>Week plan</p>")
			for range s.number(5, 25) {
				work.post(path).field(block, `<meta name=Generator content="Microsoft Word 15"><style>p.MsoNormal{margin:0cm}</style><!--StartFragment--><p>`+s.token(12))
			}
		}
	}},
	// A hybrid app runs in a web view whose origin is localhost, and says so on every call.
	{"web-view-origin", Legitimate, func(s *scene) {
		const agent = "Mozilla/5.0 (Linux; Android 14; wv) AppleWebKit/537.36 Version/4.0 Chrome/139.0.0.0 Mobile Safari/537.36"
		for _, c := range s.strangers(100, agent) {
			visit := s.arrive(c)
			for range s.number(1, 4) {
				path := s.oneOf("/v1/timetable", "/v1/tickets", "/v1/stops", "/v1/wallet")
				visit.send(http.MethodOptions, path).header("Origin", "https://localhost").answered(http.StatusNoContent)
				visit.get(path).header("Origin", "https://localhost").answered(pick(s.random, 200, 200, 200, 200, 304, 401))
			}
		}
	}},
	// Phones keep calendars in step by CalDAV, and move between networks. One has an outdated password.
	{"caldav-phones-2", Legitimate, func(s *scene) {
		for phone := range 12 {
			calendar := fmt.Sprintf("/caldav/%d/calendar/", s.number(1000, 9999))
			networks := s.strangers(3, "iOS/18.5 (22F76) dataaccessd/1.0")
			for _, when := range s.every(11 * time.Hour) {
				sync := s.arriveAt(pick(s.random, networks...), when).quickly()
				if phone == 0 {
					sync.send("REPORT", calendar).violation("VIOL_METHOD", "request").answered(http.StatusUnauthorized)
					continue
				}
				sync.send("REPORT", calendar).violation("VIOL_METHOD", "request").answered(http.StatusMultiStatus)
				if s.oneIn(4) {
					sync.send(http.MethodPut, calendar+s.token(16)+".ics").answered(http.StatusCreated)
				}
			}
		}
	}},
	// A mail filter opens each e-mailed invoice link before the recipient does. Both trip on its signature.
	{"mail-link-checker", Legitimate, func(s *scene) {
		filters := s.servers(14, browsers[0])
		for i, recipient := range s.strangers(45, "") {
			signed := s.token(24) + "--" + s.token(20)
			delivered := s.burstStart(3 * time.Hour)
			check := s.arriveAt(pick(s.random, filters...), delivered).quickly()
			check.send(http.MethodHead, "/invoices/view").query("sgid", signed)
			check.get("/invoices/view").query("sgid", signed)
			if i%3 == 0 {
				visit := s.arriveAt(recipient, delivered.Add(time.Duration(s.number(5, 170))*time.Minute))
				visit.get("/invoices/view").query("sgid", signed)
				visit.get("/assets/invoice.css")
				visit.get("/invoices/pay")
			}
		}
	}},
	// A few applicants choose an account called "Credit Union Select" from a list.
	{"product-named-like-sql", Legitimate, func(s *scene) {
		for i, c := range s.visitors(36) {
			product := s.oneOf("Everyday Checking", "Youth Savings")
			if i%7 == 0 {
				product = "Credit Union Select Checking"
			}
			visit := s.arrive(c)
			visit.get("/apply")
			visit.post("/apply/product").field("product", product).answered(http.StatusFound)
			visit.get("/apply/details")
			visit.post("/apply/review").field("summary", "1 x "+product)
		}
	}},
	// A search box asks for suggestions at each key and does not encode a percent sign.
	{"percent-in-suggestions-2", Legitimate, func(s *scene) {
		for i, c := range s.visitors(50) {
			words := s.oneOf("towels", "duvet")
			if i%6 == 0 {
				words = s.oneOf("100%cotton", "70%cocoa", "50%off")
			}
			typing := s.arrive(c).quickly()
			for length := 2; length <= len(words); length++ {
				r := typing.get("/suggest")
				r.Query = "term=" + words[:length]
				if strings.Contains(r.Query, "%") {
					r.violation("VIOL_EVASION_BAD_UNESCAPE", "parameter (term)")
				}
			}
			typing.browse(1)
		}
	}},
	// Three merchants import their catalogues as CSV. A first try often has a wrong column.
	{"catalogue-import-2", Legitimate, func(s *scene) {
		for _, c := range s.visitors(3) {
			for range s.number(1, 3) {
				rows := `"SKU-` + s.token(5) + `","Oak shelf 24" or 30" wide","https://cdn.example/` + s.token(6) + `.jpg"`
				work := s.arrive(c)
				work.get("/seller/products")
				if s.oneIn(2) {
					work.post("/seller/import").body("text/csv", rows).answered(http.StatusUnprocessableEntity)
				}
				work.post("/seller/import").body("text/csv", rows).answered(http.StatusAccepted)
				work.get("/seller/import/status")
			}
		}
	}},
	// Two resellers' programs send their search as the body of a GET, as the API's manual says.
	{"get-with-body-2", Legitimate, func(s *scene) {
		for _, agent := range []string{"python-requests/2.31.0", "GuzzleHttp/7"} {
			reseller := s.strangers(1, agent)[0]
			for _, when := range s.every(5 * time.Hour) {
				poll := s.arriveAt(reseller, when).quickly()
				for range s.number(2, 9) {
					poll.get("/v2/offers/_search").violation("VIOL_HTTP_PROTOCOL_BODY_IN_GET_OR_HEAD_REQUEST", "request").answered(pick(s.random, 200, 200, 200, 200, 200, 429))
				}
			}
		}
	}},
	// A cookie holds each member's display name. One couple's name trips whenever they come.
	{"display-name-cookie", Legitimate, func(s *scene) {
		members := s.visitors(25)
		for _, c := range members[1:] {
			for _, r := range s.arrive(c).browse(3) {
				r.cookie("display_name", s.oneOf("Priya", "Tom", "Mei"))
			}
		}
		for _, when := range s.every(28 * time.Hour) {
			for _, r := range s.arriveAt(members[0], when).browse(s.number(4, 11)) {
				r.cookie("display_name", "Andre' and Jo")
			}
		}
	}},
	// A pair of old DNS failover appliances ask for the front page on a timer, with stray line ends first.
	{"failover-probe", Legitimate, func(s *scene) {
		for _, c := range s.servers(2, "-") {
			for _, when := range s.every(15 * time.Minute) {
				s.arriveAt(c, when).quickly().get("/").violation("VIOL_HTTP_PROTOCOL_CRLF_CHARACTERS_BEFORE_REQUEST_START", "request")
			}
		}
	}},
	// Each build of the front end reads the GraphQL schema and then the content, from a new cloud address.
	{"build-reads-schema", Legitimate, func(s *scene) {
		runners := s.servers(40, "node-fetch/1.0")
		for _, when := range s.every(5 * time.Hour) {
			build := s.arriveAt(pick(s.random, runners...), when).quickly()
			build.post("/content/graphql").field("query", "query IntrospectionQuery { __schema { queryType { name } types { ...FullType } } }")
			for range s.number(8, 14) {
				build.post("/content/graphql").field("query", "query Pages { pages { slug title } }")
			}
		}
	}},
	// A hosting company's help articles are named after tools that scanners seek. Readers come for one page.
	{"help-article-names", Legitimate, func(s *scene) {
		articles := []string{"/help/install-phpmyadmin", "/help/create-a-phpinfo-page", "/help/edit-wp-config"}
		for _, c := range s.strangers(65, "") {
			visit := s.arrive(c).quickly()
			visit.get(s.oneOf(articles...)).header("Referer", "https://search.example/")
			if !s.oneIn(4) {
				visit.get("/help/static/help.css")
				visit.get("/help/static/logo.svg")
			}
		}
		crawler := s.servers(1, googlebot)[0]
		for _, path := range articles {
			s.arrive(crawler).get(path)
		}
	}},
	// A chat service relays slash commands with an address for the reply. No sender's address comes twice.
	{"slash-command", Legitimate, func(s *scene) {
		for _, c := range s.strangers(38, "Chatbot 1.0 (+https://api.chat.example/robots)") {
			c.template.ASN = 64950
			c.template.Country = "US"
			s.arrive(c).post("/integrations/chat/command").field("text", s.oneOf("status", "order 5512")).field("response_url", "https://hooks.chat.example/commands/"+s.token(12))
		}
	}},
	// An alerting system posts links to its own loopback. It retries while the origin is down for half an hour.
	{"alert-webhook-retries", Legitimate, func(s *scene) {
		sender := s.servers(1, "Alertmanager/0.27.0")[0]
		const link = "http://localhost:9090/graph?g0.expr=up"
		for _, when := range s.every(14 * time.Hour) {
			s.arriveAt(sender, when).post("/hooks/alerts").field("generatorURL", link)
		}
		outage := s.arrive(sender)
		for range 90 {
			outage.post("/hooks/alerts").field("generatorURL", link).answered(pick(s.random, 502, 503, 503))
		}
		outage.post("/hooks/alerts").field("generatorURL", link)
	}},
	// A booking page has "&date" in its own address, so all that it loads trips in the Referer.
	{"own-page-referer", Legitimate, func(s *scene) {
		for _, c := range s.visitors(34) {
			room := fmt.Sprint(s.number(1, 40))
			day := fmt.Sprintf("2026-05-%02d", s.number(1, 28))
			visit := s.arrive(c).quickly()
			visit.get("/book").query("room", room).query("date", day)
			for _, path := range []string{"/assets/book.js", "/assets/calendar.css", "/photos/room-" + room + ".jpg", "/book/prices", "/favicon.ico"} {
				visit.get(path).header("Referer", "https://"+Domain+"/book?room="+room+"&date="+day).answered(pick(s.random, 200, 200, 304))
			}
		}
	}},
}
