package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// browserGuard keeps other sites' pages from using a browser to reach the
// port. It does not authenticate: any other program may call.
type browserGuard struct {
	hosts   []string
	origins http.CrossOriginProtection
	next    http.Handler
}

func newBrowserGuard(hosts []string, next http.Handler) *browserGuard {
	g := &browserGuard{next: next}
	for _, host := range hosts {
		g.hosts = append(g.hosts, hostName(host))
	}
	return g
}

func (g *browserGuard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("X-Frame-Options", "DENY")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	var err error
	if r.TLS == nil { // otherwise the browser has checked the name against the certificate
		err = g.checkHost(r.Host)
	}
	if err == nil {
		err = g.checkOrigin(r)
	}
	if err != nil {
		httpError{http.StatusForbidden, "forbidden", err.Error()}.send(w)
		return
	}
	g.next.ServeHTTP(w, r)
}

// checkHost stops DNS rebinding. A site that points its name at this node is
// the same origin to a browser, but that name is still in the Host header.
func (g *browserGuard) checkHost(host string) error {
	name := hostName(host)
	// Browsers always send a name. HTTP/1.0 health checkers may not.
	if name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") || slices.Contains(g.hosts, name) {
		return nil
	}
	if _, err := netip.ParseAddr(name); err != nil {
		return fmt.Errorf("this node does not go by the name %.300q: "+
			"call it by an IP address, localhost or the name that it advertises", name)
	}
	return nil
}

func hostName(hostPort string) string {
	name := (&url.URL{Host: hostPort}).Hostname()
	return strings.ToLower(strings.TrimSuffix(name, "."))
}

func (g *browserGuard) checkOrigin(r *http.Request) error {
	// The standard check passes every GET, but whether an embedded or opened
	// URL loads tells a page whether a key exists. So each request is judged as a POST.
	if g.origins.Check(&http.Request{Method: http.MethodPost, Host: r.Host, Header: r.Header}) != nil {
		return errors.New("the request came from another site's page, which may not use this port")
	}
	// Over plain HTTP, a browser labels its GETs only if they go to loopback.
	// Every browser's User-Agent has "Gecko", and a page cannot change it
	// without the browser adding an Origin.
	unlabelled := r.Header.Get("Sec-Fetch-Site") == "" && r.Header.Get("Origin") == ""
	if unlabelled && strings.Contains(r.UserAgent(), "Gecko") {
		return errors.New("the browser did not say which site the request came from: " +
			"open this node at localhost, through a tunnel if need be, or use a program such as curl")
	}
	return nil
}
