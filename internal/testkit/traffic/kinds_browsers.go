package traffic

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

// browserKinds are false positives in what browsers send: cookies, headers, links and forms.
var browserKinds = []Kind{
	// A framework joins every session cookie to its signature with two dashes. XC masks the value.
	{"signed-session-cookie", Legitimate, func(s *scene) {
		for _, c := range s.strangers(150, "") {
			value := s.token(48) + "--" + s.token(16)
			visit := s.arrive(c)
			visit.browse(1)
			for _, r := range visit.browse(s.number(1, 6)) {
				r.cookie("_store_session", value).masked()
			}
		}
	}},
	// A cookie lists recently viewed products. It trips from the moment that someone views one table.
	{"recently-viewed-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(9) {
			visit := s.arrive(c)
			visit.get("/products/drop-leaf-table")
			for _, r := range visit.browse(s.number(2, 9)) {
				r.cookie("recently_viewed", "oak-stool,drop-leaf-table")
			}
		}
	}},
	// One regular reader's browser extension leaves a cookie with markup, which goes with all they ask for.
	{"extension-cookie", Legitimate, func(s *scene) {
		reader := s.strangers(1, "")[0]
		for _, when := range s.every(14 * time.Hour) {
			for _, r := range s.arriveAt(reader, when).browse(s.number(3, 10)) {
				r.cookie("reader_theme", "<style>body{background:#111}</style>")
			}
		}
	}},
	// A store finder writes the town into a cookie without encoding it, which trips for some towns.
	{"town-cookie", Legitimate, func(s *scene) {
		for _, c := range s.visitors(21) {
			visit := s.arrive(c)
			visit.post("/stores/choose").answered(http.StatusFound)
			town := s.oneOf("Malmö", "Köln", "São Paulo")
			for _, r := range visit.browse(s.number(1, 5)) {
				r.cookie("town", town).violation("VIOL_HTTP_PROTOCOL_HIGH_ASCII_CHARACTERS_IN_HEADERS", "cookie (town)")
			}
		}
	}},
	// A social app's built-in browser names the Indonesian locale after a semicolon. Most people see one page.
	{"in-app-browser", Legitimate, func(s *scene) {
		for _, c := range s.strangers(110, "") {
			agent := fmt.Sprintf("%s Photogram %d.0 (33/13; 420dpi; id-ID)", browsers[3], s.number(330, 345))
			for _, r := range s.arrive(c).browse(pick(s.random, 1, 1, 1, 3, 6)) {
				r.header("User-Agent", agent)
			}
		}
	}},
	// Two developers run the front end on their laptops against the live API.
	{"developer-origin", Legitimate, func(s *scene) {
		for _, c := range s.strangers(2, "") {
			for _, when := range s.every(25 * time.Hour) {
				work := s.arriveAt(c, when)
				for range s.number(8, 30) {
					work.get("/v2/"+s.oneOf("products", "prices", "stock", "reviews")).header("Origin", "http://localhost:3000").answered(pick(s.random, 200, 200, 200, 304, 401))
				}
			}
		}
	}},
	// Members with an expired session are sent to sign in, with the page that they wanted as a full address.
	{"return-address", Legitimate, func(s *scene) {
		for _, c := range s.visitors(48) {
			page := s.page()
			visit := s.arrive(c)
			visit.get("/signin").query("next", "https://"+Domain+page)
			if !s.oneIn(4) {
				visit.post("/signin").query("next", "https://"+Domain+page).answered(http.StatusFound)
				visit.get(page)
			}
		}
	}},
	// A product list's address has a parameter whose name is also a shell command.
	{"sort-by-date-link", Legitimate, func(s *scene) {
		for _, c := range s.visitors(33) {
			visit := s.arrive(c)
			visit.get("/events")
			for page := range s.number(1, 4) {
				visit.post("/events/filter").field("state", fmt.Sprintf("page=%d&date=upcoming&city=%d", page, s.number(1, 20)))
			}
		}
	}},
	// A table widget joins its columns with bars.
	{"grid-columns", Legitimate, func(s *scene) {
		for _, c := range s.visitors(11) {
			visit := s.arrive(c)
			for range s.number(4, 15) {
				visit.get("/backoffice/"+s.oneOf("orders", "returns", "customers", "invoices")+"/rows").query("columns", s.oneOf("name|id|total", "status|date|total"))
			}
		}
	}},
	// A shop administrator pastes a tracking script into the settings, and saves three times in one sitting.
	{"tracking-snippet", Legitimate, func(s *scene) {
		work := s.arrive(s.visitors(1)[0])
		work.post("/manage/login").answered(http.StatusFound)
		for _, path := range []string{"/manage", "/manage/orders", "/manage/settings"} {
			work.get(path)
		}
		for range 3 {
			work.post("/manage/settings").field("head_html", `<script async src="https://tags.example/t.js?k=G-48213"></script>`).answered(http.StatusFound)
			work.browse(2)
		}
	}},
	// Recruiters paste job descriptions from a word processor, and the editor saves a draft every few seconds.
	{"pasted-document-autosave", Legitimate, func(s *scene) {
		for _, c := range s.visitors(6) {
			path := fmt.Sprintf("/jobs/%d/draft", s.number(1000, 9999))
			work := s.arrive(c)
			work.get("/jobs/new")
			for i := range s.number(15, 50) {
				work.send(http.MethodPatch, path).field("description", `<meta name=Generator content="Word 15"><style>p.MsoNormal{}</style><p>We are hiring`+strings.Repeat(".", i)).answered(http.StatusNoContent)
			}
		}
	}},
	// Designers upload logos as SVG, which has a document type and styles.
	{"svg-logo", Legitimate, func(s *scene) {
		for _, c := range s.visitors(5) {
			visit := s.arrive(c)
			visit.get("/brand")
			visit.post("/brand/logo").field("file", `<!DOCTYPE svg PUBLIC "-//W3C//DTD SVG 1.1//EN"><svg><style>.st0{fill:#e30613}</style>`).answered(http.StatusCreated)
			visit.get("/brand")
		}
	}},
	// Videos are uploaded in parts that are larger than the WAF's limit.
	{"large-video-parts", Legitimate, func(s *scene) {
		for _, c := range s.visitors(8) {
			path := "/uploads/" + s.token(22)
			upload := s.arrive(c)
			upload.post("/uploads").answered(http.StatusCreated)
			for range s.number(5, 40) {
				upload.send(http.MethodPatch, path).violation("VIOL_REQUEST_MAX_LENGTH", "request").answered(http.StatusNoContent)
			}
		}
	}},
	// A receipt whose file name has a quote breaks the parsing of an expenses form.
	{"quoted-file-name", Legitimate, func(s *scene) {
		for i, c := range s.visitors(36) {
			visit := s.arrive(c)
			visit.get("/expenses/new")
			upload := visit.post("/expenses").answered(http.StatusFound)
			if i%9 == 0 {
				upload.violation("VIOL_HTTP_PROTOCOL_BAD_MULTIPART_PARAMETERS_PARSING", "request")
			}
			visit.get("/expenses")
		}
	}},
	// A search box asks for suggestions at each key, and does not escape a per cent sign.
	{"percent-in-suggestions", Legitimate, func(s *scene) {
		for _, c := range s.visitors(17) {
			words := s.oneOf("100% cotton", "70% cocoa", "50% off")
			typing := s.arrive(c).quickly()
			for end := 2; end <= len(words); end++ {
				r := typing.get("/suggest")
				r.Query = "term=" + strings.ReplaceAll(words[:end], " ", "+")
				if strings.Contains(r.Query, "%") {
					r.violation("VIOL_EVASION_BAD_UNESCAPE", "parameter (term)")
				}
			}
		}
	}},
	// Readers of a database manual search it for the statements that it describes.
	{"manual-search", Legitimate, func(s *scene) {
		for _, c := range s.strangers(44, "") {
			visit := s.arrive(c)
			visit.get("/manual/")
			visit.get("/manual/search").query("q", s.oneOf("insert into returning", "drop table if exists", "information_schema columns", "select distinct from view", "union all select order"))
			visit.get(fmt.Sprintf("/manual/chapter-%d", s.number(1, 40)))
		}
	}},
	// French reviewers use words that read like SQL and shell commands.
	{"french-reviews", Legitimate, func(s *scene) {
		for i, c := range s.visitors(40) {
			text := "Très bon produit, livraison rapide."
			if i%7 == 0 {
				text = s.oneOf(`Vendu comme "neuf" or il est rayé`, "Jolie couleur ; top qualité", "Reçu hier ; date de péremption trop proche")
			}
			visit := s.arrive(c)
			visit.post(fmt.Sprintf("/fr/produits/%d/avis", s.number(100, 9999))).field("avis", text).answered(http.StatusFound)
		}
	}},
	// An old script escapes Russian search words as %uXXXX.
	{"percent-u-search", Legitimate, func(s *scene) {
		for _, c := range s.strangers(38, "") {
			visit := s.arrive(c)
			visit.browse(s.number(1, 3))
			r := visit.get("/ru/poisk.aspx").violation("VIOL_EVASION_PERCENT_U_DECODING", "parameter (text)")
			r.Query = "text=" + s.oneOf("%u0441%u0442%u043E%u043B", "%u0447%u0430%u0439")
		}
	}},
	// Old pages link to their pictures with Windows backslashes, which the origin accepts.
	{"backslash-pictures", Legitimate, func(s *scene) {
		for _, c := range s.visitors(27) {
			visit := s.arrive(c).quickly()
			visit.get("/archive/gallery.asp")
			for i := range s.number(2, 6) {
				visit.get(fmt.Sprintf("/archive/pics%%5C2009%%5Cfair%d.jpg", i)).violation("VIOL_EVASION_IIS_BACKSLASHES", inURL)
			}
		}
	}},
	// A page asks for a picture before its template is filled in, so each reader gets a 404.
	{"unfilled-picture-template", Legitimate, func(s *scene) {
		for _, c := range s.visitors(55) {
			visit := s.arrive(c).quickly()
			visit.get("/team")
			visit.get("/team/{{member.photo}}").header("Referer", "https://"+Domain+"/team").answered(http.StatusNotFound)
			visit.get("/team/members.json")
		}
	}},
	// Browsers report the site's own script errors, with their stack traces, since a release nine hours ago.
	{"script-error-reports", Legitimate, func(s *scene) {
		for _, c := range s.strangers(75, "") {
			visit := s.arriveAt(c, s.momentInLast(9*time.Hour))
			visit.browse(s.number(1, 4))
			visit.post("/errors/envelope").body("text/plain", "TypeError: price is undefined at webpack:///../src/basket.js:41").answered(pick(s.random, 200, 200, 200, 429))
		}
	}},
	// A bank posts shoppers back after a card check, with a padded value that sometimes reads as an event handler.
	{"card-check-return", Legitimate, func(s *scene) {
		for i, c := range s.visitors(60) {
			result := s.token(80)
			if i%20 == 0 {
				result += "/onkw9="
			}
			visit := s.arrive(c)
			visit.post("/pay").answered(http.StatusFound)
			visit.post("/pay/return/"+s.token(16)).field("PaRes", result).masked().answered(http.StatusSeeOther)
			visit.get("/pay/receipt")
		}
	}},
	// A customer mistypes a password that trips, gets in at the third try, and carries on.
	{"mistyped-password", Legitimate, func(s *scene) {
		visit := s.arrive(s.visitors(1)[0])
		visit.get("/members/login")
		for _, status := range []int{http.StatusUnauthorized, http.StatusUnauthorized, http.StatusFound} {
			visit.post("/members/login").field("pass", "Rex&Cat!"+s.token(3)).masked().answered(status)
		}
		visit.get("/members/home")
		visit.browse(7)
	}},
}
