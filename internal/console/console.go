package console

import (
	"embed"
	"net/http"
	"net/url"

	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
)

// policy lets the page load only the node's own files, and parse no string as markup or script.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

//go:embed web
var files embed.FS

// Config is what a console needs of its node.
type Config struct {
	Session *session.Session
	// Addr is the node's advertised address.
	Addr string
	// Catalog returns the node's own copy, or nil if it has no cluster. It is called concurrently.
	Catalog func() *kv.Catalog
}

// New returns the handler of the page at /, its files under /console/web/, and its data under /console/api/.
func New(config Config) http.Handler {
	l := &lookout{admin: admin.Admin{Session: config.Session}, catalog: config.Catalog}
	mux := http.NewServeMux()
	mux.HandleFunc("/{$}", func(w http.ResponseWriter, r *http.Request) { http.ServeFileFS(w, r, files, "web/index.html") })
	mux.Handle("/console/{$}", http.RedirectHandler("/", http.StatusFound))
	mux.Handle("/console/web/", http.StripPrefix("/console", http.FileServerFS(files)))
	for name, view := range map[string]func(*look, url.Values) any{
		"cluster":  func(seen *look, _ url.Values) any { return viewCluster(seen, config.Addr) },
		"activity": func(seen *look, _ url.Values) any { return seen.activity() },
		"events":   viewEvents,
		"ranges":   viewRanges,
	} {
		mux.HandleFunc("/console/api/"+name, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(kv.JSON(view(l.look(), r.URL.Query()))) // the tab may have closed
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", policy)
		mux.ServeHTTP(w, r)
	})
}
