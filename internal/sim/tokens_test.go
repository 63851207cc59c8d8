package sim

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rangekv/rangekv/kv"
)

func TestTokensOutlastRetriesAndReachANodeThatWasDown(t *testing.T) {
	c, client := stage(t, 2)
	ask := func(op kv.Op, token kv.Token) kv.Reply {
		return client.Start(kv.Request{Op: op, Value: kv.JSON(token)}).Wait()
	}
	first := kv.Token{Name: "app", Right: kv.Read, Hash: strings.Repeat("1", 64)}
	second := kv.Token{Name: "app", Right: kv.Write, Hash: strings.Repeat("2", 64)}
	signed := kv.Token{Name: "ca:admin", Right: kv.Administer}
	c.Node(3).Kill()
	c.wantCode(ask(kv.OpCreateToken, first), kv.OK)
	c.wantCode(ask(kv.OpCreateToken, first), kv.OK)
	c.wantCode(ask(kv.OpCreateToken, second), kv.Invalid)
	c.wantCode(ask(kv.OpRevokeToken, first), kv.OK)
	c.wantCode(ask(kv.OpCreateToken, second), kv.OK)
	c.wantCode(ask(kv.OpRevokeToken, first), kv.OK) // a late retry
	c.wantCode(ask(kv.OpRevokeToken, signed), kv.OK)
	c.wantCode(ask(kv.OpCreateToken, signed), kv.OK) // from a node that has not heard
	c.Node(3).Start()
	c.blackout()
	first.Name = "other"
	version := ask(kv.OpCreateToken, first).Number
	c.Run(time.Second)
	for _, n := range c.Nodes {
		expect(c, "the version that a node goes by", client.Do(kv.Request{Op: kv.OpPing, Node: n.ID}).Number, version)
		catalog, err := kv.ParseJSON[kv.Catalog](client.Do(kv.Request{Op: kv.OpTopology, Node: n.ID}).Value)
		c.must(err)
		listed := ""
		for _, token := range catalog.Tokens {
			listed += fmt.Sprintln(token.Name, token.Right, token.Revoked)
		}
		expect(c, "a node's tokens", listed, "app write false\nca:admin admin true\nother read false\n")
	}
}
