package traffic

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// featureKinds are false positives that a site's own features and tags bring about.
var featureKinds = []Kind{
	// A few advertisement click IDs have two dashes, and trip in the query, then in the Referer and a cookie.
	{"ad-click-id", Legitimate, func(s *scene) {
		for i, c := range s.strangers(140, "") {
			id := "Cj0KCQ" + s.token(30)
			if i%16 == 0 {
				id = "Cj0KCQ" + s.token(s.number(4, 20)) + "--" + s.token(14)
			}
			landing := s.page()
			visit := s.arrive(c)
			visit.get(landing).query("gclid", id)
			for step, r := range visit.browse(s.number(0, 4)) {
				r.cookie("_gcl_aw", "GCL.1773133200."+id)
				if step == 0 {
					r.header("Referer", "https://"+Domain+landing+"?gclid="+id)
				}
			}
		}
	}},
	// Two customers have an e-mail address at a domain with an umlaut, which the browser sends as "xn--".
	{"punycode-email", Legitimate, func(s *scene) {
		for i, c := range s.visitors(30) {
			address := strings.ToLower(s.token(6)) + "@mail.example"
			if i < 2 {
				address = []string{"info@xn--bckerei-mller-bfb28a.example", "anna@xn--grtnerei-0za.example"}[i]
			}
			visit := s.arrive(c)
			visit.get("/order/contact")
			visit.post("/order/contact").field("email", address).answered(http.StatusFound)
			visit.get("/order/done")
			s.arrive(c).post("/order/track").field("email", address)
		}
	}},
	// Students hand in programs on the evening of a deadline, half of them from the campus address.
	{"programming-homework", Legitimate, func(s *scene) {
		evening := s.burstStart(6 * time.Hour)
		campus := s.servers(1, "")[0].template.ClientIP
		for i, c := range s.strangers(50, "") {
			if i%2 == 0 {
				c = newClient(campus, s.oneOf(browsers...))
			}
			work := s.arriveAt(c, evening.Add(time.Duration(s.number(0, 300))*time.Minute))
			work.get("/course/web-101")
			work.get("/course/web-101/exercise/4")
			for range s.number(1, 6) {
				work.post("/course/web-101/exercise/4/submit").answered(http.StatusCreated).field("source", s.oneOf(
					`<?php $rows = $db->query("SELECT name FROM pupils"); foreach ($rows as $row) {`,
					`<!DOCTYPE html><script>function check() { alert("Name is missing") }</script>`,
					`<button onclick="addRow()">Add</button>`,
					`for (let i = rows.length; i > 0; i--) { total += rows[i] }`,
				))
				work.get("/course/web-101/results")
			}
		}
	}},
	// An app sends the phone's name in a header. Names with accents or other scripts are not ASCII.
	{"device-name-header", Legitimate, func(s *scene) {
		for i, c := range s.strangers(90, "Rewards/8.1 CFNetwork/1568 Darwin/24.1.0") {
			visit := s.arrive(c)
			for _, path := range []string{"/m/session", "/m/card", "/m/coupons", "/m/stores"}[:s.number(2, 4)] {
				r := visit.get(path).header("X-Device-Name", "iPhone")
				if i%4 == 0 {
					r.header("X-Device-Name", []string{"Zoë’s iPhone", "iPhone de José", "小林的 iPhone"}[i%3])
					r.violation("VIOL_HTTP_PROTOCOL_HIGH_ASCII_CHARACTERS_IN_HEADERS", "header (x-device-name)")
				}
			}
		}
	}},
	// A theme counts views and loads more articles through a script in the administration folder.
	{"theme-ajax", Legitimate, func(s *scene) {
		const host = "magazine." + Domain
		for _, c := range s.strangers(170, "") {
			visit := s.arrive(c)
			for range s.number(1, 3) {
				visit.get(fmt.Sprintf("/2026/story-%d/", s.number(1, 30))).host(host)
				visit.post("/wp-admin/admin-ajax.php").host(host).field("action", "count_view").answered(pick(s.random, 200, 200, 200, 200, 200, 200, 403))
			}
		}
	}},
	// A screen on an office wall refreshes a dashboard day and night. Its legend is a template.
	{"wall-dashboard", Legitimate, func(s *scene) {
		screen := s.servers(1, browsers[2])[0]
		for _, when := range s.every(30 * time.Minute) {
			refresh := s.arriveAt(screen, when).quickly()
			refresh.get("/grafana/api/annotations")
			for _, legend := range []string{"{{instance}}", "{{method}} {{code}}"} {
				refresh.post("/grafana/api/ds/query").field("legendFormat", legend)
			}
		}
	}},
	// Developers read repositories on a code host, where files have the names that scanners look for.
	{"repository-browser", Legitimate, func(s *scene) {
		for _, c := range s.visitors(13) {
			for range s.number(1, 3) {
				repository := "/code/" + s.oneOf("billing", "storefront", "infra", "mobile")
				visit := s.arrive(c)
				visit.get(repository)
				visit.get(repository + "/blob/main/README.md")
				visit.get(repository + "/blob/main/" + s.oneOf(".env.example", ".gitlab-ci.yml", ".vscode/settings.json", "db/structure.sql", "src/web.config"))
				visit.get(repository + "/commits")
			}
		}
	}},
	// Marketing added an analytics tag five hours ago. Its JSON cookie has tripped for everyone since.
	{"new-analytics-tag", Legitimate, func(s *scene) {
		const name = "mp_7c1e94b0d2aa4f63_mixpanel"
		for _, c := range s.strangers(130, "") {
			value := `{"distinct_id":"` + s.token(14) + `","$initial_referrer":"$direct"}`
			visit := s.arriveAt(c, s.momentInLast(5*time.Hour))
			visit.browse(1)
			for _, r := range visit.browse(s.number(1, 5)) {
				r.cookie(name, value).inspectWith("cookie ("+name+")", value, noSQLOperator)
			}
		}
	}},
	// A mailing's click tracker encodes a brochure's link once too often. Readers come within hours, for that alone.
	{"double-encoded-link", Legitimate, func(s *scene) {
		sent := s.burstStart(8 * time.Hour)
		for _, c := range s.strangers(210, "") {
			delay := time.Duration(s.number(0, s.number(1, 450))) * time.Minute
			visit := s.arriveAt(c, sent.Add(delay))
			visit.get("/brochures/Spring%252520Price%252520List.pdf").violation("VIOL_EVASION_MULTIPLE_DECODING", inURL)
			if s.oneIn(5) {
				visit.browse(s.number(1, 4))
			}
		}
	}},
	// Staff sign in by WS-Federation, which posts an XML token to the front page of the intranet.
	{"ws-federation", Legitimate, func(s *scene) {
		const host = "intranet." + Domain
		const assertion = `<t:RequestSecurityTokenResponse xmlns:t="http://schemas.xmlsoap.org/ws/2005/02/trust"><t:Lifetime>`
		for _, c := range s.strangers(32, "") {
			for range s.number(1, 4) {
				visit := s.arrive(c)
				visit.get("/").host(host).answered(http.StatusFound)
				visit.post("/").host(host).inspectWith("parameter (wresult)", "wresult="+assertion, xmlNamespace).answered(http.StatusFound)
				visit.get("/").host(host)
				visit.get(s.oneOf("/timesheet", "/people", "/canteen")).host(host)
			}
		}
	}},
	// An old Japanese form posts Shift_JIS, which the WAF cannot read as UTF-8.
	{"shift-jis-form", Legitimate, func(s *scene) {
		for _, c := range s.strangers(26, "") {
			c.template.Country = "JP"
			visit := s.arrive(c)
			visit.browse(s.number(0, 3))
			visit.get("/jp/inquiry/")
			for _, path := range []string{"/jp/inquiry/confirm", "/jp/inquiry/send"} {
				visit.post(path).violation("VIOL_ENCODING", "parameter ("+s.oneOf("namae", "jusho", "naiyo")+")")
			}
			visit.get("/jp/inquiry/thanks")
		}
	}},
	// Four editors sign in to the company's WordPress. Eleven strangers guess passwords on the same page.
	{"wordpress-staff", Legitimate, func(s *scene) {
		const host = "news." + Domain
		for _, c := range s.strangers(4, "") {
			for _, when := range s.every(26 * time.Hour) {
				work := s.arriveAt(c, when)
				work.get("/wp-login.php").host(host)
				work.post("/wp-login.php").host(host).answered(http.StatusFound)
				for range s.number(5, 14) {
					work.get("/wp-admin/" + s.oneOf("index.php", "edit.php", "post.php", "upload.php", "load-styles.php")).host(host)
				}
				work.post("/wp-json/wp/v2/posts").host(host).answered(http.StatusCreated)
				work.get("/latest/").host(host)
			}
		}
		for _, c := range s.strangers(11, "") {
			guess := s.arrive(c).quickly()
			for range s.number(2, 6) {
				guess.post("/wp-login.php").host(host).hostile()
			}
		}
	}},
	// New members choose generated passwords. Some trip, each another signature, and XC masks them.
	{"masked-new-password", Legitimate, func(s *scene) {
		for i, c := range s.strangers(70, "") {
			password := s.token(16)
			if i%10 == 0 {
				password = s.token(5) + s.oneOf("$(", "';", "<?=", "|ls!", "a--", "../") + s.token(8)
			}
			visit := s.arrive(c)
			visit.browse(s.number(1, 4))
			visit.get("/register")
			visit.post("/register").field("password", password).field("password_confirmation", password).masked().answered(http.StatusFound)
			visit.get("/welcome")
		}
	}},
	// Buyers and sellers chat. One line in twelve has punctuation that trips one signature or another.
	{"marketplace-chat", Legitimate, func(s *scene) {
		for i, c := range s.visitors(45) {
			path := fmt.Sprintf("/api/conversations/%d/messages", s.number(10000, 99999))
			visit := s.arrive(c)
			visit.get(path)
			for line := range s.number(3, 12) {
				text := s.oneOf("Is it still available?", "Yes", "Would you take 40?", "See you then")
				if (i+line)%12 == 0 {
					text = s.oneOf("Sorry--running late", "Send me a place & time please", "Bring cash & ID", "hmm../ maybe 35", `Is it the 6' or the 8'?`, "Smoke free home; cat lives here though")
				}
				visit.post(path).field("text", text).answered(http.StatusCreated)
			}
		}
	}},
}
