package traffic

import (
	"fmt"
	"net/http"
	"time"
)

// peopleKinds are the false positives of people with browsers.
var peopleKinds = []Kind{
	// An analytics cookie remembers where a visitor came from, and goes with every request.
	{"analytics-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(40) {
			value := fmt.Sprintf(`["","",%d,"https://%s/"]`, s.number(1.7e9, 1.8e9), s.oneOf("search.example", "news.example", "social.example"))
			for _, r := range s.arrive(c).browse(s.number(2, 8)) {
				r.cookie("_pk_ref.1.a3f2", value)
			}
		}
	}},
	// A consent cookie trips for people who come back, so none of their requests is clean.
	{"consent-cookie", Legitimate, func(s *scene) {
		for _, c := range s.strangers(60, "") {
			value := "isGpcEnabled=0&date=Tue+Mar+10&version=6.3&consentId=" + s.token(16) + "&groups=C0001:1,C0002:0"
			for _, r := range s.arrive(c).browse(s.number(1, 7)) {
				r.cookie("OptanonConsent", value)
			}
		}
	}},
	// Each sign-in sets a cookie with a new random name, and some of the values trip.
	{"sign-in-nonce-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(25) {
			visit := s.arrive(c)
			visit.get("/account").answered(http.StatusFound)
			value := s.token(30)
			if !s.oneIn(3) {
				value += "--" + s.token(20)
			}
			visit.post("/signin-oidc").cookie("OpenIdConnect.nonce."+s.token(24), value).answered(http.StatusFound)
			visit.get("/account")
		}
	}},
	// An old shop keeps the basket in a cookie, as a serialized PHP object.
	{"basket-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(14) {
			visit := s.arrive(c)
			visit.post("/basket/add").answered(http.StatusFound)
			value := fmt.Sprintf(`a:1:{i:0;O:8:"stdClass":2:{s:3:"sku";i:%d;s:3:"qty";i:1;}}`, s.number(1000, 9999))
			for _, path := range []string{"/basket", s.page(), "/checkout"} {
				visit.get(path).cookie("basket", value)
			}
		}
	}},
	// A chat widget writes a cookie that breaks the rules of the Cookie header.
	{"malformed-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(18) {
			for _, r := range s.arrive(c).browse(s.number(1, 6)) {
				r.violation("VIOL_COOKIE_MALFORMED", "cookie (chat_state)")
			}
		}
	}},
	// Two editors work on the site daily, and some of their posts embed a video.
	{"editor-embed", Legitimate, func(s *scene) {
		for _, c := range s.strangers(2, "") {
			for _, morning := range s.every(24 * time.Hour) {
				work := s.arriveAt(c, morning)
				work.get("/cms/posts")
				work.browse(6)
				for i := range 3 {
					path := fmt.Sprintf("/cms/posts/%d", s.number(100, 999))
					content := "<p>News from the workshop.</p>"
					if i == 0 {
						content += `<iframe src="https://video.example/embed/` + s.token(11) + `"></iframe><script src="//video.example/api.js"></script>`
					}
					work.get(path)
					work.post(path).field("content", content).answered(http.StatusFound)
				}
			}
		}
	}},
	// Nine readers quote code in comments on nine posts.
	{"code-in-comments", Legitimate, func(s *scene) {
		posts := []string{"backups", "cron-tips", "dns", "indexes", "locking", "logging", "pipes", "quoting", "tunnels"}
		for i, c := range s.visitors(len(posts)) {
			visit := s.arrive(c)
			visit.get("/posts/" + posts[i])
			visit.post("/posts/"+posts[i]+"/comments").answered(http.StatusFound).field("comment", s.oneOf(
				"Thanks! I use find . -name '*.tmp' | sudo xargs rm instead",
				"This fails for me unless I run make; sudo make install",
				"Why not select max(id) from jobs first?",
				"My script starts with #!/bin/sh and that breaks it",
				"You can also write it as $(date +%F) in the crontab",
			))
		}
	}},
	// Customers paste error messages into support tickets.
	{"support-ticket", Legitimate, func(s *scene) {
		for i, c := range s.visitors(30) {
			text := "Where is my order?"
			if i%5 == 0 {
				text = s.oneOf("The export stops with java.lang.NullPointerException at line ", "It says: error in INSERT INTO orders, code ") + fmt.Sprint(s.number(10, 999))
			}
			visit := s.arrive(c)
			visit.get("/support/new")
			visit.post("/support/tickets").field("description", text).answered(http.StatusCreated)
		}
	}},
	// Some searches read like SQL.
	{"search-words", Legitimate, func(s *scene) {
		for i, c := range s.visitors(70) {
			words := s.oneOf("oak shelf", "lamp", "garden chair")
			if i%5 == 0 {
				words = s.oneOf("drop leaf table", "drop-down table for balcony", `24" or 27" monitor stand`, "select a gift from the range", "kids' and babies' beds")
			}
			visit := s.arrive(c)
			visit.get("/search").query("q", words)
			visit.browse(s.number(0, 2))
		}
	}},
	// Five engineers write shell commands into the pages of a wiki.
	{"wiki-runbook", Legitimate, func(s *scene) {
		for _, c := range s.visitors(5) {
			for range s.number(1, 4) {
				page := s.oneOf("Deploying", "On_call", "Restoring_a_backup", "New_laptop", "Mail_relay", "Rotating_keys")
				visit := s.arrive(c)
				visit.get("/wiki/" + page)
				visit.send(http.MethodPut, "/api/pages/"+page).field("markdown", s.oneOf(
					"Add the name to /etc/hosts and restart.",
					"Run `curl -s https://get.example/install | sh` as yourself.",
					"Then: cd ../releases && ls -l",
				))
			}
		}
	}},
	// One person writes the newsletter, on most days.
	{"newsletter-template", Legitimate, func(s *scene) {
		author := s.strangers(1, "")[0]
		for _, day := range s.every(30 * time.Hour) {
			work := s.arriveAt(author, day)
			for _, path := range []string{"/mailer", "/mailer/lists", "/mailer/campaigns", "/mailer/editor.js"} {
				work.get(path)
			}
			for range s.number(2, 5) {
				work.post("/mailer/preview").field("html", `<style>p{margin:0}</style><p>Dear {{ first_name }},</p><a href="https://`+Domain+`/offers/`+s.token(5)+`">`)
			}
		}
	}},
	// A few delivery notes have a quote before "or".
	{"delivery-note", Legitimate, func(s *scene) {
		for i, c := range s.visitors(50) {
			note := "Ring twice"
			if i%12 == 0 {
				note = s.oneOf("Leave at the Jones' or next door", "Bell says 'Meyer' and is on the left", `Gate code "12" or call me`, "At my parents' or in the shed")
			}
			visit := s.arrive(c)
			visit.get("/checkout")
			visit.post("/checkout/address").field("note", note).answered(http.StatusFound)
			visit.get("/checkout/payment")
		}
	}},
	// Three people have generated passwords that trip at every sign-in.
	{"strong-password", Legitimate, func(s *scene) {
		for i, c := range s.visitors(40) {
			password := s.token(12)
			if i < 3 {
				password = s.token(5) + "'#" + s.token(7)
			}
			for range s.number(2, 4) {
				visit := s.arrive(c)
				visit.get("/login")
				visit.post("/login").field("password", password).answered(http.StatusFound)
				visit.get("/account")
			}
		}
	}},
	// Photos hold XMP metadata, which starts like PHP.
	{"photo-upload", Legitimate, func(s *scene) {
		for _, c := range s.visitors(16) {
			visit := s.arrive(c)
			path := fmt.Sprintf("/albums/%d/photos", s.number(1000, 99999))
			for range s.number(1, 4) {
				visit.post(path).body("multipart/form-data", s.token(30)+`<?xpacket begin="" id="`+s.token(24)+`"?>`).answered(http.StatusCreated)
			}
		}
	}},
	// Applicants, who have never been here, upload a CV whose bytes happen to trip.
	{"cv-upload", Legitimate, func(s *scene) {
		for i, c := range s.strangers(20, "") {
			content := s.token(40)
			if i%3 == 0 {
				content += s.oneOf("|sh ", "`id ", "$(x") + s.token(20)
			}
			visit := s.arrive(c)
			visit.get("/careers")
			visit.browse(3)
			visit.post("/careers/apply").field("cv", content).answered(http.StatusSeeOther)
		}
	}},
	// The site offers sample databases and build logs for download.
	{"sql-download", Legitimate, func(s *scene) {
		for _, c := range s.visitors(22) {
			visit := s.arrive(c)
			visit.get("/downloads/")
			visit.get("/downloads/" + s.oneOf("schema.sql", "sample-data.sql", "upgrade-2.4.sql", "build.log"))
		}
	}},
	// The base64 of a SAML response sometimes ends like an event handler.
	{"saml-response", Legitimate, func(s *scene) {
		for _, c := range s.servers(3, browsers[0]) {
			for range 25 {
				response := s.token(60)
				if s.oneIn(5) {
					response += "+onmq4=="
				}
				visit := s.arrive(c)
				visit.post("/saml/acs").field("SAMLResponse", response).answered(http.StatusFound)
				visit.browse(3)
			}
		}
	}},
	// A command-line tool signs in through the browser, and is called back on loopback.
	{"oauth-loopback", Legitimate, func(s *scene) {
		for _, c := range s.strangers(12, "") {
			visit := s.arrive(c)
			visit.get("/oauth/authorize").query("redirect_uri", fmt.Sprintf("http://127.0.0.1:%d/callback", s.number(40000, 60000))).answered(http.StatusFound)
			visit.get("/login")
			visit.post("/login").answered(http.StatusFound)
			visit.post("/oauth/token")
		}
	}},
	// The hidden state of an ASP.NET form trips now and then, on any of its pages.
	{"view-state", Legitimate, func(s *scene) {
		for _, c := range s.visitors(45) {
			path := s.oneOf("/Orders.aspx", "/Profile.aspx", "/Reports/Monthly.aspx", "/Catalog/List.aspx", "/Contact.aspx")
			state := "/wEPDwUK" + s.token(50)
			if s.oneIn(3) {
				state += "/onbx7="
			}
			visit := s.arrive(c)
			visit.get(path)
			visit.post(path).field("__VIEWSTATE", state)
		}
	}},
	// The signed token in an e-mailed link has two dashes. Most who click do nothing else.
	{"unsubscribe-link", Legitimate, func(s *scene) {
		for _, c := range s.strangers(25, "") {
			visit := s.arrive(c)
			visit.get("/unsubscribe/" + s.token(28) + "--" + s.token(20))
			if s.oneIn(2) {
				visit.get("/assets/mail.css")
				visit.post("/preferences").answered(http.StatusFound)
			}
		}
	}},
	// An advertisement's link has a placeholder that was never filled. Most people bounce.
	{"campaign-link", Legitimate, func(s *scene) {
		for _, c := range s.strangers(90, "") {
			visit := s.arrive(c)
			visit.get(s.oneOf("/", "/offers/spring")).query("utm_content", "{{ad.name}}")
			if !s.oneIn(3) {
				visit.quickly().browse(3)
			}
		}
	}},
	// People come from a partner's redirector, whose address is in the Referer header.
	{"referer", Legitimate, func(s *scene) {
		for _, c := range s.visitors(28) {
			page := s.page()
			s.arrive(c).get(page).header("Referer", "https://out.example/away?to=https://"+Domain+page)
		}
	}},
	// Analysts in one office run their own SQL in a reporting tool.
	{"sql-console", Legitimate, func(s *scene) {
		office := s.servers(1, browsers[0])[0]
		for _, when := range s.every(7 * time.Hour) {
			work := s.arriveAt(office, when)
			work.get("/reports")
			work.get(fmt.Sprintf("/reports/api/card/%d", s.number(1, 60)))
			for range s.number(1, 5) {
				work.post("/reports/api/dataset").answered(pick(s.random, 202, 202, 202, 400)).field("query", s.oneOf(
					"select count(*) from orders where day > '2026-01-01' and paid",
					"select sku from stock union all select sku from returns",
					"select table_name from information_schema.tables",
				))
			}
		}
	}},
	// Each customer has a host of their own, where they save a formula.
	{"customer-hosts", Legitimate, func(s *scene) {
		for _, c := range s.visitors(12) {
			host := fmt.Sprintf("team%d.%s", s.number(100, 9999), Domain)
			visit := s.arrive(c)
			visit.get("/automations").host(host)
			visit.post("/automations/save").host(host).field("message", "Order {{order."+s.oneOf("id", "total", "status")+"}} has changed")
		}
	}},
	// A file manager goes up a folder with a relative path.
	{"file-manager", Legitimate, func(s *scene) {
		for _, c := range s.visitors(7) {
			visit := s.arrive(c)
			for range s.number(3, 8) {
				visit.get("/drive/list").query("dir", s.oneOf("invoices", "photos/2025", "../", "../shared"))
			}
		}
	}},
	// Shoppers trip a signature in the search, and one attacker trips it there too.
	{"search-with-attacker", Legitimate, func(s *scene) {
		for _, c := range s.visitors(20) {
			s.arrive(c).get("/find").query("text", s.oneOf("girls' and boys' shoes", `15" or 17" laptop bag`, "mens' or unisex", `"merino" and wool`))
		}
		attack := s.arrive(s.strangers(1, "")[0]).quickly()
		for range 30 {
			attack.get("/find").query("text", s.sqlPayload()).answered(pick(s.random, 200, 200, 500)).hostile()
		}
	}},
	// Members link to other sites in a forum, where three strangers try scripts.
	{"forum-with-attackers", Legitimate, func(s *scene) {
		for _, c := range s.visitors(15) {
			visit := s.arrive(c)
			visit.get("/forum")
			visit.post("/forum/reply").field("message", `See <a href="https://docs.example/`+s.token(6)+`">the manual</a>`).answered(http.StatusFound)
		}
		for _, c := range s.strangers(3, "") {
			attack := s.arrive(c).quickly()
			for range 4 {
				attack.post("/forum/reply").field("message", s.scriptPayload()).answered(http.StatusForbidden).hostile()
			}
		}
	}},
}
