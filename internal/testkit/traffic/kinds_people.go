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
