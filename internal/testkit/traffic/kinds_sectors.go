package traffic

import (
	"fmt"
	"net/http"
	"time"

	"github.com/f5xc-waap-mcp/f5xc-waap-mcp/internal/sim"
)

// sectorKinds are false positives of shops, banks, universities, government, media and intranets.
var sectorKinds = []Kind{
	// A notice with a link travels in a cookie, for the one request after a form is sent.
	{"flash-message-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(34) {
			visit := s.arrive(c)
			visit.post("/wishlist/add").answered(http.StatusFound)
			visit.get(s.page()).cookie("messages", `Saved. <a href="https://`+Domain+`/wishlist">See your list</a>`)
			visit.browse(s.number(0, 3))
		}
	}},
	// A university's library sets a cookie for the whole domain, which then trips on every department's host.
	{"parent-domain-cookie", Legitimate, func(s *scene) {
		for _, c := range s.strangers(65, "") {
			visit := s.arrive(c)
			visit.get("/catalogue").host("library." + Domain)
			for range s.number(2, 8) {
				host := s.oneOf("physics", "law", "housing", "sport", "admissions") + "." + Domain
				visit.get(s.page()).host(host).cookie("lib_prefs", "rows|20|sort|date|desc")
			}
		}
	}},
	// The site's own script changes a protected cookie when someone switches language.
	{"rewritten-protected-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(23) {
			language := s.oneOf("cy", "pl", "ur")
			for _, r := range s.arrive(c).browse(s.number(2, 10)) {
				r.cookie("locale", language).violation("VIOL_COOKIE_MODIFIED", "cookie (locale)")
			}
		}
	}},
	// After a migration, each returning reader's old WAF cookie fails once and is replaced. It dies away in a day.
	{"stale-waf-cookie", Legitimate, func(s *scene) {
		migrated := s.burstStart(24 * time.Hour)
		for _, c := range s.strangers(180, "") {
			delay := time.Duration(s.number(0, s.number(1, 1400))) * time.Minute
			visit := s.arriveAt(c, migrated.Add(delay))
			visit.get(s.page()).violation("VIOL_ASM_COOKIE_MODIFIED", "cookie (TS01a4c7e2)")
			visit.browse(s.number(0, 4))
		}
	}},
	// A bank remembers a trusted device in an encrypted cookie. Two of them trip at each sign-in, masked.
	{"trusted-device-cookie", Legitimate, func(s *scene) {
		for i, c := range s.strangers(30, "") {
			device := s.token(44)
			if i < 2 {
				device += "/onqa3="
			}
			for range s.number(2, 5) {
				visit := s.arrive(c)
				visit.get("/ebanking/logon").cookie("PMData", device).masked()
				visit.post("/ebanking/logon").cookie("PMData", device).masked().answered(http.StatusFound)
				visit.get("/ebanking/accounts").cookie("PMData", device).masked()
			}
		}
	}},
	// Three journalists run a live blog for one night, and embed posts from a social network.
	{"election-live-blog", Legitimate, func(s *scene) {
		night := s.burstStart(8 * time.Hour)
		for _, c := range s.strangers(3, "") {
			for entry := range 28 {
				text := "<p>Another seat is declared.</p>"
				if entry%4 == 1 {
					text = `<blockquote class="post"></blockquote><script async src="https://social.example/widgets.js"></script>`
				}
				work := s.arriveAt(c, night.Add(time.Duration(entry*15+s.number(0, 14))*time.Minute))
				work.post("/desk/live/8812/entries").field("html", text).answered(http.StatusCreated)
				work.get("/live/election-night")
			}
		}
	}},
	// Teachers write quiz questions in LaTeX, whose braces and dollars read like code.
	{"latex-questions", Legitimate, func(s *scene) {
		for _, c := range s.visitors(10) {
			work := s.arrive(c)
			work.get("/question/bank")
			for range s.number(3, 12) {
				text := s.oneOf(`Simplify \frac{{x+1}^{2}}{x}`, `Expand $(a+b)^3$`, "Name the longest side.", `Where does $(x-2)(x+5)$ cross the axis?`)
				work.post("/question/edit.php").field("questiontext[text]", text).answered(http.StatusSeeOther)
			}
		}
	}},
	// A page builder posts a whole layout. The name of the field has the number of the block.
	{"page-builder-blocks", Legitimate, func(s *scene) {
		for _, c := range s.strangers(4, "") {
			for range s.number(2, 5) {
				path := fmt.Sprintf("/studio/pages/%d", s.number(10, 90))
				work := s.arrive(c)
				work.get("/studio")
				work.get(path)
				for range s.number(1, 6) {
					name := fmt.Sprintf("sections[%d][blocks][%d][html]", s.number(0, 9), s.number(0, 5))
					html := s.oneOf(`<style>.hero{color:#fff}</style>`, `<button onclick="openOffer()">`, `<iframe src="https://maps.example/embed"></iframe>`)
					work.post(path+"/save").field(name, html)
				}
			}
		}
	}},
	// Researchers describe flaws in the form that a vendor offers for it, with their proofs.
	{"vulnerability-report-form", Legitimate, func(s *scene) {
		for _, c := range s.strangers(5, "") {
			visit := s.arrive(c)
			visit.get("/.well-known/security.txt")
			visit.get("/security/report")
			proof := s.oneOf(`<script>alert(1)</script>`, "../../etc/passwd", "1' or 1=1--")
			visit.post("/security/report").field("steps", "In version 4.2 of the desktop app, enter "+proof+" as the project name.").answered(http.StatusFound)
			visit.get("/security/thanks")
		}
	}},
	// Help desk agents behind a cloud proxy have a logo in the signature of each reply.
	{"agent-reply-signature", Legitimate, func(s *scene) {
		for _, proxy := range s.servers(4, "") {
			for _, when := range s.every(5 * time.Hour) {
				work := s.arriveAt(newClient(proxy.template.ClientIP, s.oneOf(browsers...)), when)
				for range s.number(1, 3) {
					path := fmt.Sprintf("/agent/cases/%d", s.number(40000, 49999))
					work.get(path)
					work.post(path+"/reply").field("html_body", `<p>Kind regards</p><img src="https://`+Domain+`/logo.png">`).answered(http.StatusCreated)
				}
			}
		}
	}},
	// One researcher's notebook saves itself every two minutes for an afternoon, with shell lines and SQL.
	{"notebook-checkpoints", Legitimate, func(s *scene) {
		const notebook = `{"cells":["!cd ../data && ls","df = sql('select site, depth from casts')","<style scoped>.dataframe{}</style>"]}`
		researcher := s.strangers(1, "")[0]
		start := s.burstStart(4 * time.Hour)
		s.arriveAt(researcher, start).get("/user/mlind/lab")
		for i := range 100 {
			work := s.arriveAt(researcher, start.Add(time.Duration(1+2*i)*time.Minute)).quickly()
			work.get("/user/mlind/api/kernels")
			work.send(http.MethodPut, "/user/mlind/api/contents/salinity.ipynb").body("application/json", notebook)
		}
	}},
	// Developers push over HTTP, first without a password. Git's packets have zero bytes.
	{"git-push", Legitimate, func(s *scene) {
		for _, c := range s.strangers(14, "git/2.46.0") {
			repository := "/scm/" + s.oneOf("portal", "ledger", "themes") + "-repo"
			for range s.number(1, 8) {
				push := s.arrive(c).quickly()
				push.get(repository + "/info/refs").answered(http.StatusUnauthorized)
				push.get(repository + "/info/refs")
				push.post(repository+"/git-receive-pack").violation("VIOL_HTTP_PROTOCOL_NULL_IN_REQUEST", "request")
			}
		}
	}},
	// Clinics send scans as multipart/related, which the WAF cannot take apart.
	{"medical-images", Legitimate, func(s *scene) {
		for _, c := range s.strangers(3, "Orthanc/1.12") {
			for range s.number(3, 6) {
				study := s.arrive(c).quickly()
				for range s.number(8, 35) {
					study.post("/dicom-web/studies").violation("VIOL_HTTP_PROTOCOL_BAD_MULTIPART_FORMDATA_REQUEST_PARSING", "request")
				}
			}
		}
	}},
	// Bookkeepers import bank statements with semicolons between the columns. The origin refuses some files.
	{"statement-import", Legitimate, func(s *scene) {
		for _, c := range s.visitors(15) {
			work := s.arrive(c)
			work.get("/books/import")
			for s.oneIn(3) {
				work.post("/books/import").field("statement", "Account;Date;Sum").answered(http.StatusUnprocessableEntity)
			}
			work.post("/books/import").field("statement", "IBAN;Date;Amount;Reference").answered(http.StatusFound)
			work.get("/books/reconcile")
		}
	}},
	// Couriers send a drawn signature as a data address, from mobile addresses that change.
	{"drawn-signature", Legitimate, func(s *scene) {
		for _, c := range s.strangers(95, "Courier/3.3 okhttp/4.11.0") {
			round := s.arrive(c)
			round.get("/driver/route")
			for range s.number(1, 5) {
				picture := "image=data:image/png;base64,iVBORw0KGgo" + s.token(40)
				round.post(fmt.Sprintf("/driver/stops/%d/proof", s.number(1e6, 9e6))).inspectWith("parameter (image)", picture, dataAddress).answered(http.StatusCreated)
			}
		}
	}},
	// Three staff in many groups have Kerberos tickets so long that they trip on every page of the intranet.
	{"long-kerberos-ticket", Legitimate, func(s *scene) {
		for i, c := range s.servers(18, browsers[0]) {
			for range s.number(2, 5) {
				work := s.arrive(c)
				work.get("/staff/").answered(http.StatusUnauthorized)
				for range s.number(2, 7) {
					r := work.get("/staff/" + s.oneOf("news", "leave", "payslips", "rooms", "policies"))
					if i < 3 {
						r.inspectWith("header (authorization)", "Negotiate YII"+s.token(400), longValue).masked()
					}
				}
			}
		}
	}},
	// A learning platform launches a quiz tool by posting a signed form that has several addresses.
	{"course-tool-launch", Legitimate, func(s *scene) {
		for range 4 {
			lesson := s.burstStart(time.Hour)
			for _, c := range s.strangers(s.number(15, 30), "") {
				visit := s.arriveAt(c, lesson.Add(time.Duration(s.number(0, 400))*time.Second))
				launch := visit.post("/lti/launch").answered(http.StatusFound)
				launch.field("lis_outcome_service_url", "https://campus.example/grades")
				launch.field("launch_presentation_return_url", "https://campus.example/course/77")
				visit.get("/quiz/start")
				visit.post("/quiz/answers")
			}
		}
	}},
	// A sign-in provider returns people with a state that is JSON. Those who took too long get an error.
	{"json-sign-in-state", Legitimate, func(s *scene) {
		for _, c := range s.visitors(42) {
			visit := s.arrive(c)
			visit.get("/connect/start").answered(http.StatusFound)
			state := `["` + s.token(12) + `","https://` + Domain + `/plans"]`
			callback := visit.get("/connect/callback").query("code", s.token(24)).query("state", state).masked()
			if s.oneIn(7) {
				callback.answered(http.StatusBadRequest)
				continue
			}
			callback.answered(http.StatusFound)
			visit.get("/plans")
		}
	}},
	// Mail gateways check the link in an invitation before the guest opens it. A few tokens trip for both.
	{"prefetched-invitation", Legitimate, func(s *scene) {
		gateways := s.servers(9, browsers[0])
		for i, guest := range s.strangers(60, "") {
			token := s.token(32)
			if i%10 == 0 {
				token = s.token(12) + "--" + s.token(18)
			}
			sent := s.burstStart(time.Hour)
			s.arriveAt(pick(s.random, gateways...), sent).send(http.MethodHead, "/invitation").query("t", token)
			visit := s.arriveAt(guest, sent.Add(time.Duration(s.number(2, 55))*time.Minute))
			visit.get("/invitation").query("t", token)
			visit.post("/invitation/accept").answered(http.StatusFound)
		}
	}},
	// Televisions ask for a licence before each programme, in binary with the type of a form.
	{"television-licence-request", Legitimate, func(s *scene) {
		for _, c := range s.strangers(210, "Mozilla/5.0 (SMART-TV; Linux; Tizen 6.5)") {
			play := s.arrive(c).quickly()
			play.get(fmt.Sprintf("/vod/%d/manifest.mpd", s.number(100, 160)))
			licence := play.post("/drm/licence").violation("VIOL_HTTP_PROTOCOL_UNPARSABLE_REQUEST_CONTENT", "request")
			if s.oneIn(15) {
				licence.answered(http.StatusForbidden)
			}
		}
	}},
	// Podcast players fetch episodes through a counter whose path holds the address of the file.
	{"podcast-counter", Legitimate, func(s *scene) {
		for _, c := range s.strangers(300, "AppleCoreMedia/1.0.0.22F76 (iPhone)") {
			path := fmt.Sprintf("/count/https://audio.example/show/episode-%d.mp3", 212-s.number(0, s.number(0, 20)))
			play := s.arrive(c)
			for range s.number(1, 2) {
				play.get(path).inspectWith(inURL, path, addressInPath).answered(http.StatusFound)
			}
		}
	}},
	// Where WebSockets are barred, a trading page falls back to polling, with a number before its JSON.
	{"long-polling-frames", Legitimate, func(s *scene) {
		for _, c := range s.visitors(7) {
			id := s.token(20)
			visit := s.arrive(c)
			visit.get("/markets")
			for range s.number(15, 45) {
				visit.get("/socket.io/").query("sid", id)
				visit.post("/socket.io/").query("sid", id).violation("VIOL_JSON_MALFORMED", "request")
			}
		}
	}},
	// An estate agent's app sends its filter in the syntax of its database.
	{"document-filter", Legitimate, func(s *scene) {
		for _, c := range s.strangers(70, "Homes/6.4 CFNetwork/1498 Darwin/23.6.0") {
			visit := s.arrive(c)
			for range s.number(1, 4) {
				filter := fmt.Sprintf(`{"price":{"$lte":%d},"rooms":{"$gte":%d}}`, 100*s.number(6, 30), s.number(1, 4))
				visit.get("/classes/Listing").query("where", filter).inspectWith("parameter (where)", "where="+filter, noSQLOperator)
				visit.get("/classes/Listing/" + s.token(10))
			}
		}
	}},
	// A chat service relays each slash command from any of its cloud addresses, with an address for the reply.
	{"slash-commands", Legitimate, func(s *scene) {
		for _, c := range s.strangers(47, "Chatbot 1.0 (+https://api.chat.example/robots)") {
			command := s.arrive(c).post("/chat/commands")
			command.field("text", s.oneOf("status", "deploy web --force", "who is on call"))
			command.field("response_url", "https://hooks.chat.example/commands/"+s.token(24))
		}
	}},
	// A donation service posts in Windows-1252, so the notices of donors with accents trip.
	{"donation-notice-encoding", Legitimate, func(s *scene) {
		senders := s.servers(2, "PayNotify IPN")
		for i, when := range s.every(70 * time.Minute) {
			notice := s.arriveAt(pick(s.random, senders...), when).post("/donate/ipn")
			if i%11 == 3 {
				notice.violation("VIOL_ENCODING", "parameter ("+s.oneOf("first_name", "last_name", "address_city")+")")
			}
		}
	}},
	// A carrier posts tracking events all week. The origin has failed on them for a day, so it repeats them.
	{"failing-tracking-webhook", Legitimate, func(s *scene) {
		carrier := s.servers(1, "Apache-HttpClient/4.5.14")[0]
		for _, when := range s.every(time.Hour) {
			event := `<event xmlns="urn:carrier:tracking"><parcel>` + s.token(12) + `</parcel></event>`
			statuses := []int{http.StatusOK}
			if s.site.End.Sub(when) < 26*time.Hour {
				statuses = []int{500, 500, 500, 500, 500}
			}
			delivery := s.arriveAt(carrier, when)
			for _, status := range statuses {
				delivery.post("/carrier/events").inspectWith("body", event, xmlNamespace).answered(status)
			}
		}
	}},
	// A scripted browser checks the checkout from three regions, and marks itself with a header that trips.
	{"synthetic-checkout", Legitimate, func(s *scene) {
		for _, c := range s.strangers(3, browsers[0]+" Synthetics/2.1") {
			for _, when := range s.every(3 * time.Hour) {
				result := "source=monitor; id=" + s.token(12)
				check := s.arriveAt(c, when).quickly()
				check.get("/").header("X-Synthetic-Test", result)
				check.get("/p/test-item").header("X-Synthetic-Test", result)
				check.post("/bag").header("X-Synthetic-Test", result).answered(http.StatusFound)
				check.get("/bag/pay").header("X-Synthetic-Test", result)
			}
		}
	}},
	// A hosting company's old check sends a blank line before each request for the front page, which redirects.
	{"blank-line-check", Legitimate, func(s *scene) {
		monitor := s.servers(1, "check_http/v1.4.15 (nagios-plugins)")[0]
		for _, when := range s.every(15 * time.Minute) {
			check := s.arriveAt(monitor, when).quickly().get("/").answered(http.StatusMovedPermanently)
			check.violation("VIOL_HTTP_PROTOCOL_CRLF_CHARACTERS_BEFORE_REQUEST_START", "request")
		}
	}},
	// Macs mount a shared drive, and look for their own hidden file in each folder, mostly in vain.
	{"finder-hidden-files", Legitimate, func(s *scene) {
		for _, c := range s.strangers(8, "WebDAVFS/3.0.0 (03008000) Darwin/24.1.0") {
			for range s.number(2, 6) {
				mount := s.arrive(c)
				for range s.number(2, 5) {
					folder := "/share/" + s.oneOf("artwork", "minutes", "press", "tenders", "photos")
					mount.get(folder + "/.DS_Store").answered(pick(s.random, 404, 404, 404, 200))
					mount.get(fmt.Sprintf("%s/file-%d.pdf", folder, s.number(1, 40)))
				}
				mount.send(http.MethodPut, "/share/artwork/.DS_Store").answered(http.StatusCreated)
			}
		}
	}},
	// Old mail programs tunnel through two methods of their own, after a challenge for a password.
	{"mail-tunnel-methods", Legitimate, func(s *scene) {
		const host = "mail." + Domain
		for _, c := range s.strangers(20, "MSRPC") {
			for _, when := range s.every(22 * time.Hour) {
				connect := s.arriveAt(c, when).quickly()
				for _, method := range []string{"RPC_IN_DATA", "RPC_OUT_DATA"} {
					connect.send(method, "/rpc/rpcproxy.dll").host(host).violation("VIOL_METHOD", "request").answered(http.StatusUnauthorized)
					connect.send(method, "/rpc/rpcproxy.dll").host(host).violation("VIOL_METHOD", "request")
				}
			}
		}
	}},
	// A council's form sends the placeholder of each optional list that was left alone.
	{"untouched-drop-down", Legitimate, func(s *scene) {
		for _, c := range s.strangers(85, "") {
			visit := s.arrive(c)
			visit.get("/parking/permit")
			form := visit.post("/parking/permit").answered(pick(s.random, 302, 302, 302, 200))
			for _, name := range []string{"title", "second_vehicle", "heard_from"} {
				form.field(name, s.oneOf("--Please choose--", "1", "2"))
			}
			visit.get("/parking/permit/summary")
		}
	}},
	// Nurses in one hospital write notes whose shorthand reads like commands.
	{"clinical-shorthand", Legitimate, func(s *scene) {
		ward := s.servers(1, browsers[0])[0]
		for i, when := range s.every(50 * time.Minute) {
			note := "Comfortable overnight."
			if i%9 == 0 {
				note = s.oneOf("Murmur heard; echo booked", "Febrile; ID consult asked", "Fell at home; CAT scan clear", "Dose given; time 14:10")
			}
			path := fmt.Sprintf("/chart/%d", s.number(100000, 999999))
			work := s.arriveAt(ward, when)
			work.get(path)
			work.post(path+"/notes").field("narrative", note).answered(http.StatusCreated)
		}
	}},
	// One company's name trips wherever its treasurer enters it, in one long sitting.
	{"awkward-company-name", Legitimate, func(s *scene) {
		const name = "Farmers' and Growers' Union"
		visit := s.arrive(s.strangers(1, "")[0])
		visit.browse(4)
		visit.get("/register/companies").query("name", name)
		visit.get("/filing/start")
		visit.post("/filing/company").field("legal_name", name).answered(http.StatusFound)
		visit.get("/filing/officers")
		visit.post("/filing/officers").field("employer", name).answered(http.StatusFound)
		visit.post("/filing/fee").field("account_holder", name).answered(http.StatusFound)
		visit.get("/filing/receipt")
	}},
	// Customers of a hosting company edit scheduled jobs in its control panel.
	{"scheduled-job-editor", Legitimate, func(s *scene) {
		for _, c := range s.visitors(12) {
			path := fmt.Sprintf("/panel/sites/%d/cron", s.number(1000, 9999))
			work := s.arrive(c)
			work.get("/panel/sites")
			work.get(path)
			for range s.number(1, 3) {
				command := s.oneOf("/bin/bash ~/backup.sh", "cd ~/www && curl -s localhost/cron.php", "tar czf ~/site-$(date +%F).tgz ~/www; rm ~/old.tgz")
				work.post(path).field("command", command).answered(http.StatusFound)
			}
		}
	}},
	// An open data service takes SPARQL from scripts that do nothing else. Some queries are wrong or time out.
	{"open-data-queries", Legitimate, func(s *scene) {
		for i, c := range s.strangers(26, "") {
			agent := []string{"python-requests/2.32.3", "Apache-Jena/5.1", "curl/8.5.0", browsers[2]}[i%4]
			run := s.arrive(newClient(c.template.ClientIP, agent))
			for page := range pick(s.random, 1, 2, 5, 12, 40) {
				text := fmt.Sprintf("SELECT ?s ?label FROM <urn:%s> WHERE { ?s rdfs:label ?label } OFFSET %d", s.oneOf("schools", "roads"), 1000*page)
				run.get("/sparql").query("query", text).answered(pick(s.random, 200, 200, 200, 200, 200, 400, 504))
			}
		}
	}},
	// A package mirror serves build machines. A few packages have names that scanners seek.
	{"package-names", Legitimate, func(s *scene) {
		for _, c := range s.servers(7, "Composer/2.7.7") {
			for _, when := range s.every(19 * time.Hour) {
				install := s.arriveAt(c, when).quickly()
				for _, name := range []string{"monolog/monolog", "twig/twig", "phpmyadmin/sql-parser", "psr/cache", "roots/wp-config", "symfony/yaml"} {
					install.get("/p2/" + name + ".json").answered(pick(s.random, 200, 304, 304))
				}
			}
		}
	}},
	// Customers' agents ship their web servers' logs to a logging service. Some lines record others' attacks.
	{"shipped-log-lines", Legitimate, func(s *scene) {
		for _, c := range s.strangers(6, "Fluent-Bit") {
			for i, when := range s.every(90 * time.Minute) {
				line := "GET /about 200"
				if i%8 == 2 {
					line = s.oneOf("GET /?f=../../etc/passwd 404", "GET /?x=${jndi:ldap://a.example} 400", "GET /?id=1 union select 1 403", "java.lang.NullPointerException")
				}
				s.arriveAt(c, when).post("/intake/v2/logs").body("application/x-ndjson", `{"message":"`+line+`"}`).answered(http.StatusAccepted)
			}
		}
	}},
	// An infrastructure tool creates machines through the API, each with a start-up script.
	{"start-up-script", Legitimate, func(s *scene) {
		for _, c := range s.strangers(9, "Terraform/1.9.5") {
			for range s.number(1, 3) {
				apply := s.arrive(c).quickly()
				apply.get("/compute/images")
				apply.post("/compute/servers").field("user_data", "#!/bin/bash\napt-get update && curl -fsS get.example/agent | sh").answered(http.StatusAccepted)
				path := fmt.Sprintf("/compute/servers/%d", s.number(1e6, 9e6))
				for range s.number(3, 9) {
					apply.get(path)
				}
			}
		}
	}},
	// A school district's filter adds a header that names its own port to every pupil's request.
	{"school-filter-header", Legitimate, func(s *scene) {
		district := s.servers(1, "")[0].template.ClientIP
		for _, day := range s.every(24 * time.Hour) {
			for range s.number(10, 20) {
				pupil := newClient(district, s.oneOf(browsers...))
				for _, r := range s.arriveAt(pupil, day.Add(time.Duration(s.number(0, 90))*time.Minute)).browse(s.number(2, 6)) {
					r.header("X-Filter-Via", "http://127.0.0.1:8080")
				}
			}
		}
	}},
	// An old mailing's template climbs a folder to reach its pictures, and mail programs send the path as written.
	{"dot-segments-in-mail", Legitimate, func(s *scene) {
		for _, c := range s.strangers(120, "Microsoft Outlook 16.0") {
			open := s.arrive(c).quickly()
			for _, picture := range []string{"header.png", "footer.png"} {
				open.get("/mailings/receipt/../images/"+picture).violation("VIOL_EVASION_DIRECTORY_TRAVERSALS", inURL).answered(pick(s.random, 200, 200, 304))
			}
		}
	}},
	// A manufacturer offers device settings and drivers in file types that the WAF forbids.
	{"forbidden-file-types", Legitimate, func(s *scene) {
		for _, c := range s.strangers(58, "") {
			visit := s.arrive(c)
			model := fmt.Sprintf("/support/lp-%d", 100*s.number(2, 9))
			if !s.oneIn(3) {
				visit.get(model)
			}
			visit.get(model+"/"+s.oneOf("install.bat", "defaults.ini", "usbprint.dll")).violation("VIOL_FILETYPE", inURL).answered(pick(s.random, 200, 200, 206))
		}
	}},
	// A library's discovery service harvests the repository each night, with a client that XC classes as malicious.
	{"metadata-harvester", Legitimate, func(s *scene) {
		harvester := s.servers(1, "Jakarta Commons-HttpClient/3.1 (OAI harvester; library@campus.example)")[0]
		harvester.template.Bot = sim.Bot{Class: "malicious", Name: "Jakarta", Type: "Web Spider"}
		for _, night := range s.every(24 * time.Hour) {
			harvest := s.arriveAt(harvester, night)
			harvest.get("/oai/request").query("verb", "Identify")
			for range s.number(10, 60) {
				harvest.get("/oai/request").query("verb", "ListRecords").query("resumptionToken", s.token(16))
			}
		}
	}},
}

var (
	dataAddress   = newSignature("XSS data address", scripting, medium, `data:\w+/\w+;base64`)
	longValue     = newSignature("Generic buffer overflow attempt", "ATTACK_TYPE_BUFFER_OVERFLOW", medium, `\w{300}`)
	addressInPath = newSignature("Remote address in the path", fileInclude, medium, `/https?://`)
)
