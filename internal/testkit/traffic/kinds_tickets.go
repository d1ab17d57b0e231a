package traffic

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// ticketKinds are false positives that reach a WAF team's ticket queue.
var ticketKinds = []Kind{
	// A chat widget keeps the address of the first page in a cookie, which trips on every later page.
	{"chat-widget-landing-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(140) {
			visit := s.arrive(c)
			state := "vid=" + s.token(12) + "&first=https://" + Domain + s.page() + "&open=0"
			visit.browse(1)
			for _, r := range visit.browse(s.number(1, 7)) {
				r.cookie("chat_state", state)
			}
		}
	}},
	// An encrypted session cookie has two hyphens between its parts, and only account pages receive it.
	{"encrypted-session-separator", Legitimate, func(s *scene) {
		for _, c := range s.visitors(90) {
			visit := s.arrive(c)
			visit.post("/account/sign_in").answered(http.StatusFound)
			for range s.number(1, 6) {
				visit.get(s.oneOf("/account", "/account/orders", "/account/addresses", "/account/returns")).
					cookie("_account_session", s.token(88)+"--"+s.token(16)+"--"+s.token(22))
			}
		}
	}},
	// A few load balancer cookies end, by chance, in what looks like an event handler.
	{"stickiness-cookie-by-chance", Legitimate, func(s *scene) {
		for _, c := range s.visitors(4) {
			value := s.token(58) + "+on" + s.oneOf("kd4", "qa7", "Zx2", "bR9") + "=="
			for _, r := range s.arrive(c).browse(s.number(5, 25)) {
				r.cookie("LBSTICKY", value)
			}
		}
	}},
	// A release on the last day writes a cookie of raw JSON, which is not a well-formed cookie.
	{"release-writes-raw-json-cookie", Legitimate, func(s *scene) {
		for _, c := range s.strangers(200, "") {
			visit := s.arriveAt(c, s.momentInLast(9*time.Hour))
			visit.browse(1)
			for _, r := range visit.browse(s.number(1, 5)) {
				r.cookie("store", fmt.Sprintf(`{"store": %d, "pickup": true}`, s.number(1, 40))).
					violation("VIOL_COOKIE_MALFORMED", "cookie (store)")
			}
		}
	}},
	// An old basket keeps a serialized PHP object in a cookie, and one attacker sends an object of another class.
	{"old-basket-object-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(45) {
			visit := s.arrive(c)
			visit.post("/basket/add").answered(http.StatusFound)
			basket := fmt.Sprintf(`O:6:"Basket":2:{s:3:"sku";i:%d;s:3:"qty";i:%d;}`, s.number(1000, 9999), s.number(1, 4))
			for _, r := range visit.browse(s.number(1, 6)) {
				r.cookie("basket", basket)
			}
		}
		attacker := s.arrive(s.strangers(1, "")[0])
		attacker.post("/basket/add").answered(http.StatusFound)
		for _, class := range []string{"Logger", "Loader", "Cacher", "Mailer"} {
			attacker.get("/basket").cookie("basket", `O:6:"`+class+`":1:{s:4:"file";s:11:"/etc/passwd";}`).
				answered(http.StatusInternalServerError).hostile()
		}
	}},
	// Three marketers save campaign emails, which are whole HTML documents with merge tags.
	{"campaign-email-designer", Legitimate, func(s *scene) {
		for _, c := range s.servers(3, browsers[0]) {
			for range s.number(2, 4) {
				visit := s.arrive(c)
				path := fmt.Sprintf("/marketing/campaigns/%d", s.number(300, 340))
				visit.get(path)
				for range s.number(2, 7) {
					visit.send(http.MethodPut, path).field("html", `<!DOCTYPE html><html><head><meta charset="utf-8"><style>td{padding:0}</style></head>`+
						`<body><p>Hello {{ first_name }},</p><a href="https://`+Domain+s.page()+`">Shop the sale</a></body></html>`)
				}
			}
		}
	}},
	// Sellers describe their goods in a rich text editor, with pictures and a video now and then.
	{"seller-listing-description", Legitimate, func(s *scene) {
		for _, c := range s.strangers(28, "") {
			visit := s.arrive(c)
			visit.get("/seller/dashboard")
			for range s.number(1, 6) {
				path := fmt.Sprintf("/seller/listings/%d", s.number(10000, 99999))
				visit.get(path + "/edit")
				visit.post(path).answered(http.StatusFound).field("description", s.oneOf(
					`<p>Solid oak, oiled.</p><img src="https://img.example.net/`+s.token(10)+`.jpg">`,
					`<p>See the <a href="https://maker.example.org/sizes">size chart</a>.</p>`,
					`<iframe width="560" src="https://video.example.net/embed/`+s.token(11)+`"></iframe>`,
					`<p>Hand wash only.</p>`, `<ul><li>New</li><li>Boxed</li></ul>`))
			}
		}
	}},
	// One administrator pastes an analytics snippet into the site's settings and tries again several times.
	{"admin-pastes-analytics-snippet", Legitimate, func(s *scene) {
		visit := s.arrive(s.visitors(1)[0])
		visit.post("/backoffice/login").answered(http.StatusFound)
		visit.get("/backoffice")
		for range 6 {
			visit.get("/backoffice/settings/design")
			visit.post("/backoffice/settings/design").answered(http.StatusFound).
				field("head_scripts", `<script async src="https://tags.example.net/t.js?id=G-48213"></script>`)
		}
	}},
	// Support agents answer tickets, and each answer carries the HTML of the email that it quotes.
	{"agent-reply-quotes-email", Legitimate, func(s *scene) {
		for _, c := range s.servers(9, browsers[0]) {
			for range 5 {
				visit := s.arrive(c)
				for range s.number(2, 7) {
					path := fmt.Sprintf("/agent/tickets/%d", s.number(52000, 53500))
					visit.get(path).host("help." + Domain)
					visit.post(path+"/reply").host("help."+Domain).field("body", "<p>Your refund is on its way.</p><blockquote>"+s.oneOf(
						`<meta name="Generator" content="Word 15"><style>p.MsoNormal{margin:0}</style>Where is my order?`,
						`The parcel came open. <img src="https://mail.example.org/sig/`+s.token(8)+`.png">`,
						`Please cancel the order.`)+"</blockquote>")
				}
			}
		}
	}},
	// Customers upload photos of returns, and the metadata of many photos begins like PHP.
	{"return-photo-metadata", Legitimate, func(s *scene) {
		for _, c := range s.visitors(38) {
			visit := s.arrive(c)
			visit.get("/returns/new")
			for range s.number(1, 3) {
				photo := "JFIF" + s.token(40)
				if !s.oneIn(3) {
					photo += `<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?>`
				}
				visit.post("/returns/photos").field("photo", photo).answered(http.StatusCreated)
			}
		}
	}},
	// The compressed bytes of uploaded videos match a different signature now and then.
	{"video-chunks-match-by-chance", Legitimate, func(s *scene) {
		for _, c := range s.strangers(14, "") {
			visit := s.arrive(c)
			visit.get("/reviews/video")
			visit.post("/uploads").answered(http.StatusCreated)
			path := "/uploads/" + s.token(24)
			visit.quickly()
			for range s.number(15, 60) {
				chunk := s.token(30)
				if s.oneIn(14) {
					chunk += s.oneOf("|ls\x02", ";sh\x1f", "`id\x07", "$(q", "<?=", "'#", "../") + s.token(12)
				}
				visit.send(http.MethodPatch, path).body("application/offset+octet-stream", chunk).answered(http.StatusNoContent)
			}
		}
	}},
	// Two designers upload logos as SVG files.
	{"designers-upload-svg-logos", Legitimate, func(s *scene) {
		for _, c := range s.visitors(2) {
			visit := s.arrive(c)
			visit.get("/backoffice/media")
			for range s.number(4, 9) {
				image := `<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN"><svg xmlns="http://www.w3.org/2000/svg"><style>.st0{fill:#` +
					s.oneOf("fff", "036", "c00") + `}</style></svg>`
				visit.post("/backoffice/media/upload").field("file", image).inspectWith("parameter (file)", image, xmlNamespace)
			}
		}
	}},
	// Applicants for engineering jobs paste a résumé that names tools and commands.
	{"engineer-resume-text", Legitimate, func(s *scene) {
		for _, c := range s.strangers(40, "") {
			visit := s.arrive(c)
			path := fmt.Sprintf("/careers/jobs/%d", s.number(71, 75))
			visit.get("/careers")
			visit.get(path)
			visit.post(path+"/apply").answered(http.StatusFound).field("resume_text", s.oneOf(
				"Skills: Linux | bash | curl | git | Docker", "Strengths: planning; time management; mentoring",
				"Helped the team select a vendor from twelve bids", "Awards: dean's list; top 5% of class",
				"Five years of backend work in Go and Python", "Led a team of four in payments"))
		}
	}},
	// Generated passwords have punctuation that trips the sign-in form, and their owners try again.
	{"generated-password-punctuation", Legitimate, func(s *scene) {
		for i, c := range s.visitors(120) {
			password, tries := s.token(16), 1
			if i%15 == 0 {
				password, tries = s.token(6)+s.oneOf("'#", "';", "$(", "--", "&ls!", "<?=")+s.token(7), s.number(2, 5)
			}
			visit := s.arrive(c)
			for range tries {
				visit.get("/signin")
				visit.post("/signin").field("password", password).masked().answered(http.StatusFound)
			}
		}
	}},
	// An identity provider posts a WS-Federation token, which is raw XML, through each employee's browser.
	{"ws-federation-result", Legitimate, func(s *scene) {
		for _, c := range s.strangers(75, "") {
			for range s.number(1, 3) {
				visit := s.arrive(c)
				token := `<t:RequestSecurityTokenResponse xmlns:t="http://schemas.xmlsoap.org/ws/2005/02/trust"><saml:Assertion AssertionID="_` + s.token(32) + `">`
				visit.get("/").host("staff." + Domain).answered(http.StatusFound)
				visit.post("/signin-wsfed").host("staff."+Domain).answered(http.StatusFound).header("Origin", "https://sts.example.org").
					field("wctx", "rm=0&id=passive&ru=%2f").inspectWith("parameter (wresult)", "wresult="+token, xmlNamespace)
				visit.get("/home").host("staff." + Domain)
			}
		}
	}},
	// A desktop program signs in with OAuth and asks to be sent back to a port on the user's own machine.
	{"desktop-sign-in-loopback", Legitimate, func(s *scene) {
		for _, c := range s.strangers(33, "") {
			visit := s.arrive(c)
			for range s.number(1, 2) {
				visit.get("/oauth2/authorize").answered(http.StatusFound).query("client_id", "label-printer").query("response_type", "code").
					query("redirect_uri", fmt.Sprintf("http://127.0.0.1:%d/callback", s.number(49152, 65535))).query("code_challenge", s.token(43))
			}
		}
	}},
	// Some password reset links have two hyphens in their random token.
	{"reset-token-with-hyphens", Legitimate, func(s *scene) {
		for i, c := range s.strangers(110, "") {
			token, opens := s.token(64), 1
			if i%16 == 0 {
				token, opens = s.token(s.number(5, 40))+"--"+s.token(22), s.number(1, 4)
			}
			visit := s.arrive(c)
			visit.post("/password/forgot").answered(http.StatusFound)
			for range opens {
				visit.get("/password/reset").query("token", token)
			}
		}
	}},
	// The sign-in page takes the full address to return to, and two scanners try that parameter too.
	{"sign-in-continue-address", Legitimate, func(s *scene) {
		for _, c := range s.visitors(85) {
			visit := s.arrive(c)
			visit.browse(s.number(0, 2))
			visit.get("/customer/login").query("continue", "https://"+Domain+s.page())
			visit.post("/customer/login").answered(http.StatusFound)
		}
		for _, c := range s.strangers(2, "") {
			visit := s.arrive(c).quickly()
			for _, payload := range incidentMixedPayloads {
				visit.get("/customer/login").query("continue", payload).hostile()
			}
		}
	}},
	// An Android app sends crash reports with Java stack traces.
	{"android-crash-reports", Legitimate, func(s *scene) {
		for _, c := range s.strangers(160, "okhttp/4.12.0") {
			visit := s.arrive(c).quickly()
			visit.get("/mobile/v3/config").host("api." + Domain)
			visit.post("/mobile/v3/crashes").host("api."+Domain).answered(http.StatusAccepted).field("stacktrace",
				"java.lang."+s.oneOf("NullPointerException", "IllegalStateException", "OutOfMemoryError")+
					fmt.Sprintf(" at com.example.shop.CartFragment.onResume(CartFragment.kt:%d)", s.number(40, 300)))
			for range s.number(0, 4) {
				visit.get(s.oneOf("/mobile/v3/home", "/mobile/v3/cart", "/mobile/v3/offers")).host("api." + Domain)
			}
		}
	}},
	// An old version of the iOS app sends form data and calls it JSON.
	{"old-ios-app-wrong-content-type", Legitimate, func(s *scene) {
		for i, c := range s.strangers(90, "Shop/6.2 CFNetwork/3826.500 Darwin/24.5.0") {
			for range s.number(1, 3) {
				visit := s.arrive(c).quickly()
				requests := []*request{visit.get("/app/feed"), visit.post("/app/devices").header("Content-Type", "application/json")}
				if i%4 == 0 {
					requests[1].violation("VIOL_JSON_MALFORMED", "request")
					for _, r := range requests {
						r.header("User-Agent", "Shop/4.9 CFNetwork/1410.1 Darwin/22.6.0")
					}
				}
			}
		}
	}},
	// A courier app describes the device in a header, with semicolons between the parts.
	{"courier-app-device-header", Legitimate, func(s *scene) {
		for _, c := range s.strangers(18, "Dart/3.5 (dart:io)") {
			device := "os=android;model=TC" + s.oneOf("26", "57") + ";id=" + s.token(16)
			for range 4 {
				visit := s.arrive(c)
				for range s.number(4, 14) {
					path := fmt.Sprintf("/courier/stops/%d", s.number(100000, 999999))
					visit.send(s.oneOf(http.MethodGet, http.MethodPut), path).header("X-Device-Info", device)
				}
			}
		}
	}},
	// A code host posts every push to a deployment hook, and some commit messages look like attacks.
	{"push-hook-commit-messages", Legitimate, func(s *scene) {
		hosts := s.servers(7, "GitHub-Hookshot/4f2a9c1")
		for range 130 {
			s.arrive(pick(s.random, hosts...)).post("/hooks/deploy").answered(http.StatusAccepted).header("X-Hub-Signature-256", "sha256="+s.token(64)).
				field("message", s.oneOf("Fix the footer", "Bump dependencies", "Merge branch main", "Add a test for coupons", "Tidy the styles",
					"Drop the unused table of carts", "Import from ../lib/price", "Defer the <script> of the chat", "Use /bin/sh in the entrypoint"))
		}
	}},
	// A mail service posts each incoming email, with its HTML, to the site.
	{"inbound-mail-parse-hook", Legitimate, func(s *scene) {
		relays := s.servers(12, "Sendlib/1.0")
		for range 260 {
			s.arrive(pick(s.random, relays...)).post("/hooks/inbound-mail").field("html", s.oneOf(
				`<!DOCTYPE html><html><head><meta charset="utf-8"></head><body>Invoice `+s.token(6)+` is attached.</body></html>`,
				`<div dir="ltr">Is this in stock? <a href="https://`+Domain+s.page()+`">link</a></div>`,
				`<html><style>p{margin:0}</style><p>I am out of the office.</p></html>`,
				`<div>Thank you, it has arrived.</div>`))
		}
	}},
	// A payment provider sends its notices as XML with CDATA, from a bare HTTP library.
	{"payment-notice-cdata", Legitimate, func(s *scene) {
		senders := s.servers(3, "Java/1.8.0_392")
		for range 210 {
			s.arrive(pick(s.random, senders...)).post("/pay/notify").
				body("text/xml", "<xml><result_code><![CDATA[SUCCESS]]></result_code><out_trade_no>"+s.token(18)+"</out_trade_no></xml>")
		}
	}},
	// An uptime service checks the actuator's health page from five places.
	{"uptime-check-on-actuator", Legitimate, func(s *scene) {
		for _, c := range s.strangers(5, "Mozilla/5.0+(compatible; UptimeRobot/2.0)") {
			for _, when := range s.every(40 * time.Minute) {
				r := s.arriveAt(c, when).quickly().get("/actuator/health")
				if s.oneIn(120) {
					r.answered(http.StatusServiceUnavailable)
				}
			}
		}
	}},
	// One metrics agent reads the web server's status page around the clock.
	{"agent-scrapes-server-status", Legitimate, func(s *scene) {
		agent := s.servers(1, "Go-http-client/1.1")[0]
		for _, when := range s.every(10 * time.Minute) {
			s.arriveAt(agent, when).quickly().get("/server-status").Query = "auto"
		}
	}},
	// Staff open a shared drive over WebDAV, whose methods the firewall does not allow.
	{"mapped-drive-methods", Legitimate, func(s *scene) {
		for _, c := range s.strangers(11, "Microsoft-WebDAV-MiniRedir/10.0.22631") {
			for range s.number(2, 5) {
				visit := s.arrive(c).quickly()
				folder := "/dav/" + s.oneOf("finance", "purchasing", "photos")
				visit.send("PROPFIND", folder).violation("VIOL_METHOD", "request").answered(http.StatusUnauthorized)
				visit.send("PROPFIND", folder).violation("VIOL_METHOD", "request").answered(http.StatusMultiStatus)
				for range s.number(1, 4) {
					file := fmt.Sprintf("%s/week-%d.xlsx", folder, s.number(1, 52))
					visit.send("LOCK", file).violation("VIOL_METHOD", "request")
					visit.get(file)
					visit.send("UNLOCK", file).violation("VIOL_METHOD", "request").answered(http.StatusNoContent)
				}
			}
		}
	}},
	// Shoppers search for furniture and sizes in words that read as SQL, and one attacker injects there.
	{"furniture-search-words", Legitimate, func(s *scene) {
		for i, c := range s.visitors(150) {
			visit := s.arrive(c)
			words := s.oneOf("sofa", "desk lamp", "rug", "bar stool", "wardrobe")
			if i%6 == 0 {
				words = s.oneOf("drop leaf table", "drop leaf table oak", "small drop side table", `shelf 24" or 30"`, `tv stand 55" and up`, "kids' and teens' beds")
			}
			visit.get("/find").query("text", words)
			visit.browse(s.number(0, 3))
		}
		attacker := s.arrive(s.strangers(1, "")[0])
		for _, payload := range incidentSQLPayloads {
			attacker.get("/find").query("text", "sofa"+payload).hostile()
		}
	}},
	// Developers paste error messages into the search box of the documentation as they type.
	{"docs-search-error-messages", Legitimate, func(s *scene) {
		for _, c := range s.strangers(26, "") {
			visit := s.arrive(c)
			visit.get("/guides/start").host("docs." + Domain)
			words := s.oneOf("java.lang.NoClassDefFoundError", "cannot connect to http://localhost:8080", "where to put the <script> tag",
				"/bin/sh: shopctl: not found", "{{ product.price }} is empty", "cannot find module ../config")
			for _, more := range []string{"", " sdk", " sdk v2"}[:s.number(1, 3)] {
				visit.get("/search").host("docs."+Domain).query("q", words+more)
			}
			visit.get("/guides/troubleshooting").host("docs." + Domain)
		}
	}},
	// A partner's program reads orders with OData filters.
	{"partner-odata-filters", Legitimate, func(s *scene) {
		partner := s.servers(2, "Microsoft.Data.Mashup")
		for _, when := range s.every(2 * time.Hour) {
			visit := s.arriveAt(pick(s.random, partner...), when).quickly()
			visit.get("/odata/$metadata")
			for _, set := range []string{"Orders", "Invoices", "Shipments"} {
				visit.get("/odata/"+set).query("$filter", "Status eq 'Open' and Modified gt "+when.UTC().Format(time.RFC3339))
			}
		}
	}},
	// A web app sends its filters as JSON with MongoDB's operators.
	{"catalogue-filter-operators", Legitimate, func(s *scene) {
		for _, c := range s.visitors(110) {
			visit := s.arrive(c)
			visit.browse(1)
			for range s.number(1, 6) {
				filter := fmt.Sprintf(`{"price":{"$lte":%d},"colour":{"$in":[%q]}}`, 10*s.number(2, 50), s.oneOf("red", "grey", "oak"))
				visit.get("/api/catalogue").query("where", filter).inspectWith("parameter (where)", "where="+filter, noSQLOperator)
			}
		}
	}},
	// A build job fetches the GraphQL schema to generate code, from a new runner each time.
	{"build-job-fetches-schema", Legitimate, func(s *scene) {
		for _, c := range s.strangers(42, "node-fetch/1.0") {
			s.arrive(c).quickly().post("/graphql").header("Authorization", "Bearer "+s.token(32)).
				field("query", "query IntrospectionQuery { __schema { queryType { name } types { ...FullType } } }")
		}
	}},
	// Analysts run SQL in a reporting tool.
	{"analysts-run-native-queries", Legitimate, func(s *scene) {
		for _, c := range s.strangers(6, "") {
			for range s.number(2, 6) {
				visit := s.arrive(c)
				visit.get("/question").host("bi." + Domain)
				for range s.number(3, 12) {
					r := visit.post("/api/dataset").host("bi."+Domain).answered(http.StatusAccepted).field("query", s.oneOf(
						fmt.Sprintf("select count(*) from orders where store_id = %d", s.number(1, 40)),
						"select sku, sum(qty) from lines where state = 'paid' and day > {{start}} group by 1",
						"select email from members union all select email from guests",
						"select column_name from information_schema.columns where table_name = 'refunds'"))
					if s.oneIn(7) {
						r.answered(http.StatusBadRequest)
					}
				}
			}
		}
	}},
	// Two engineers save runbooks with shell commands in a wiki, which saves a draft as they write.
	{"runbook-drafts", Legitimate, func(s *scene) {
		for _, c := range s.strangers(2, "") {
			for range 3 {
				visit := s.arrive(c)
				path := fmt.Sprintf("/rest/api/content/%d", s.number(880000, 889999))
				visit.get(path).host("wiki." + Domain)
				steps := []string{
					"Sign in to the host.", "Run `sudo systemctl stop importer`.", "Check /etc/hosts.",
					"Then `cd /srv/importer && rm -r cache`.", "Note the time with $(date).", "Tell the channel.",
				}
				for i := range steps {
					text := "How to restart the importer. " + strings.Join(steps[:i+1], " ")
					visit.send(http.MethodPut, path).host("wiki."+Domain).field("value", text)
				}
			}
		}
	}},
	// The blog's front end calls admin-ajax.php for every reader, while bots try the other admin pages.
	{"blog-front-end-ajax", Legitimate, func(s *scene) {
		for _, c := range s.visitors(170) {
			visit := s.arrive(c)
			for range s.number(1, 3) {
				page := visit.get(s.page())
				visit.post("/wp-admin/admin-ajax.php").header("Referer", "https://"+Domain+page.Path).field("action", "count_view")
			}
		}
		for _, c := range s.strangers(9, "") {
			visit := s.arrive(c).quickly()
			for _, path := range []string{"/wp-admin/css/about.php", "/wp-admin/includes/up.php", "/wp-config.php.bak"} {
				visit.get(path).answered(http.StatusNotFound).hostile()
			}
		}
	}},
	// The site's parcel tracking is an old program under cgi-bin, which customers open from an email.
	{"parcel-tracking-under-cgi-bin", Legitimate, func(s *scene) {
		for _, c := range s.strangers(130, "") {
			parcel := fmt.Sprint(s.number(100000000, 999999999))
			for range s.number(1, 3) {
				r := s.arrive(c).get("/cgi-bin/track.pl").query("parcel", parcel)
				if s.oneIn(20) {
					r.answered(http.StatusNotFound)
				}
			}
		}
	}},
	// Merchants download the logs of their own imports.
	{"import-log-downloads", Legitimate, func(s *scene) {
		for _, c := range s.visitors(12) {
			for range s.number(1, 3) {
				visit := s.arrive(c)
				path := fmt.Sprintf("/merchant/imports/%d", s.number(4000, 4900))
				visit.get("/merchant/imports")
				visit.get(path)
				visit.get(path + "/errors.log")
			}
		}
	}},
	// An advertisement's link has a macro that was never filled in, and its clicks arrive for two days.
	{"ad-link-unfilled-macro", Legitimate, func(s *scene) {
		start := s.burstStart(48 * time.Hour)
		for _, c := range s.strangers(190, "") {
			visit := s.arriveAt(c, start.Add(time.Duration(s.number(0, 48*60))*time.Minute))
			visit.get("/sale/winter").query("utm_source", "social").query("utm_campaign", "{{campaign.name}}").query("clid", s.token(30))
			if s.oneIn(3) {
				visit.browse(s.number(1, 4))
			}
		}
	}},
	// Browsers report breaches of the content security policy, with a sample of the script.
	{"policy-report-script-sample", Legitimate, func(s *scene) {
		for _, c := range s.visitors(55) {
			visit := s.arrive(c)
			sample := s.oneOf("eval(function(p,a,c,k,e,d)", "var c = document.cookie.split(", "window.onload = function () {")
			for range s.number(1, 4) {
				page := visit.get(s.page())
				visit.post("/csp-reports").answered(http.StatusNoContent).body("application/csp-report",
					`{"csp-report":{"document-uri":"https://`+Domain+page.Path+`","blocked-uri":"inline","script-sample":"`+sample+`"}}`)
			}
		}
	}},
	// Notes for the driver at checkout are everyday sentences that trip various signatures.
	{"notes-for-the-driver", Legitimate, func(s *scene) {
		for i, c := range s.visitors(130) {
			note, tries := s.oneOf("", "Leave at the door", "Ring twice"), 1
			if i%8 == 0 {
				tries = s.number(1, 3)
				note = s.oneOf("Side gate--code is 4471", "Flat 6; top floor", "Shut the gate; cat must stay in",
					"Select 12 from the list on the buzzer", "Leave at the neighbours' or in the shed", "Please text the date & time")
			}
			visit := s.arrive(c)
			visit.get("/checkout/delivery")
			for range tries {
				visit.post("/checkout/delivery").field("instructions", note).answered(http.StatusFound)
			}
			visit.get("/checkout/payment")
		}
	}},
	// A stock system sends the whole catalogue once, in a burst, with HTML in the descriptions.
	{"one-off-catalogue-import", Legitimate, func(s *scene) {
		visit := s.arrive(s.servers(1, "python-requests/2.32.3")[0]).quickly()
		visit.post("/rest/v1/token")
		for i := range 900 {
			r := visit.send(http.MethodPut, fmt.Sprintf("/rest/v1/products/SKU-%d", 20000+i)).field("description", s.oneOf(
				"<p>Powder-coated steel.</p>", "<p>Pack of six.</p>", "<p>Wipe clean.</p>", "<p>Select your finish from five woods.</p>",
				fmt.Sprintf(`<a href="https://files.example.net/manuals/%d.pdf">Manual</a>`, 20000+i), `<style>.spec td{border:0}</style><table class="spec">`))
			if s.oneIn(40) {
				r.answered(http.StatusUnprocessableEntity)
			}
		}
	}},
	// A report viewer names its template by a relative path, and one attacker reads other files that way.
	{"report-template-relative-path", Legitimate, func(s *scene) {
		for _, c := range s.visitors(21) {
			visit := s.arrive(c)
			visit.get("/portal/statements")
			for range s.number(1, 4) {
				visit.get("/portal/viewer.aspx").query("report", "../Reports/"+s.oneOf("Statement", "OpenItems", "TaxSummary")+".rdlc")
			}
		}
		attacker := s.arrive(s.strangers(1, "")[0])
		attacker.get("/portal/statements")
		for _, file := range []string{"../web.config", "../../web.config", "../../../../windows/win.ini", "../App_Data/users.mdf"} {
			attacker.get("/portal/viewer.aspx").query("report", file).answered(http.StatusInternalServerError).hostile()
		}
	}},
}
