package gateway

import (
	"net/http"
	"strings"

	"github.com/rangekv/rangekv/internal/auth"
)

// pathNeeds has the paths outside /v1/ that take less than an admin.
var pathNeeds = map[string]need{"/healthz": needNothing, "/readyz": needNothing, "/help": needToken, "/metrics": needReader}

// needOf goes by the path as it was sent, so that no other spelling of one takes less than an admin.
func needOf(r *http.Request) need {
	if path, ok := strings.CutPrefix(r.URL.EscapedPath(), "/v1/"); ok {
		resource, _, _ := strings.Cut(path, "/")
		if methods := endpoints[resource]; methods[r.Method].serve != nil {
			return methods[r.Method].need
		}
		return needToken // to be told that there is no such thing
	}
	return pathNeeds[r.URL.EscapedPath()]
}

// askForTokens makes a handler ask for tokens, unless there is no gate.
func askForTokens(gate *auth.Gate, next http.Handler) http.Handler {
	if gate == nil {
		return next
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, secret, basic := r.BasicAuth() // which is all that a browser can be asked for
		if !basic {
			secret = bearer(r.Header.Get("Authorization"))
		}
		ctx, err := admit(r.Context(), gate, secret, needOf(r))
		if err != nil {
			httpErrorOf(err).send(w)
			return
		}
		ctx, release := whileValid(ctx)
		defer release()
		next.ServeHTTP(w, r.WithContext(ctx))
	})
}

// challenge tells the caller of a 401 how to give a token.
func challenge(header http.Header) {
	header.Add("WWW-Authenticate", `Basic realm="rangekv: give a token as the password", charset="UTF-8"`)
	header.Add("WWW-Authenticate", `Bearer realm="rangekv"`)
}
