package node_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"iter"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/client"
	"github.com/rangekv/rangekv/internal/access"
	"github.com/rangekv/rangekv/internal/admin"
	"github.com/rangekv/rangekv/internal/route"
	"github.com/rangekv/rangekv/internal/session"
	"github.com/rangekv/rangekv/kv"
	"github.com/rangekv/rangekv/rpc"
)

// hidden is in every key and value outside the grant. However it is aligned, its base64 has hiddenInBase64.
const hidden, hiddenInBase64 = "SSSSSSSSS", "U1NTU1NT"

// wiretap keeps all that the nodes tell a client, as it is inside TLS.
type wiretap struct {
	mu    sync.Mutex
	heard []byte
}

type tapped struct {
	net.Conn
	tap   *wiretap
	token string
}

func (c *tapped) Read(b []byte) (int, error) {
	n, err := c.Conn.Read(b)
	c.tap.mu.Lock()
	defer c.tap.mu.Unlock()
	c.tap.heard = append(c.tap.heard, b[:n]...)
	return n, err
}

// Write puts the token in the greeting, which follows four bytes of magic and four of length.
func (c *tapped) Write(b []byte) (int, error) {
	if c.token == "" {
		return c.Conn.Write(b)
	}
	hello := fmt.Sprintf(`{"token":%q,%s`, c.token, b[9:])
	c.token = ""
	_, err := c.Conn.Write(append(binary.BigEndian.AppendUint32(b[:4:4], uint32(len(hello))), hello...))
	return len(b), err
}

func (s *secured) tapped(token string, tap *wiretap) access.Caller {
	dial := rpc.Secure(rpc.DialTCP, s.clientTLS(), "")
	caller := s.sessionWith(session.Options{Dial: func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := dial(ctx, addr)
		return &tapped{Conn: conn, tap: tap, token: token}, err
	}}).In(s.ctx)
	caller.HasToken = true
	return caller
}

func keysOf(t *testing.T, pages iter.Seq2[access.Page, error]) string {
	t.Helper()
	var keys []string
	for page, err := range pages {
		must(t, err)
		for row := range page.Rows.All() {
			keys = append(keys, row.Key)
		}
	}
	return strings.Join(keys, " ")
}

func person(id int) []byte { return fmt.Appendf(nil, `{"id":%d,"town":"x"}`, id) }

// share makes a keyspace in which the prefix mine/ has indexes, ranges and stripes in common with hidden keys.
func (s *secured) share(spec kv.KeyspaceSpec) *kv.Keyspace {
	s.t.Helper()
	_, err := s.admin.CreateKeyspace(s.ctx, spec)
	must(s.t, err)
	root := s.admin.Session.In(s.ctx)
	for i, key := range []string{"a" + hidden, "mine/1", "mine" + hidden, "mine/2", "mine/3", "mine0" + hidden, "z" + hidden} {
		value := person(i)
		if !strings.HasPrefix(key, "mine/") {
			value = bytes.Replace(value, []byte("{"), []byte(`{"note":"`+hidden+`",`), 1)
		}
		reply := root.Point(&access.Point{Keyspace: spec.Name, Op: kv.OpPut, Key: key, Value: value})
		must(s.t, reply.Err())
	}
	for _, index := range []kv.IndexSpec{{Name: "id", Field: "id", Unique: true}, {Name: "town", Field: "town", Local: true}} {
		index.Keyspace = spec.Name
		_, err := s.admin.CreateIndex(s.ctx, index, func(kv.Index) {})
		must(s.t, err)
	}
	must(s.t, root.Stripe(spec.Name, "n"+hidden, 2))
	keyspace, err := s.admin.FreshKeyspace(s.ctx, spec.Name)
	must(s.t, err)
	for _, key := range []string{"a" + hidden, "mine/2", "z" + hidden} {
		_, err := s.admin.Session.Do(s.ctx, kv.Request{Op: kv.OpSplit, Key: keyspace.Key(key)})
		must(s.t, err)
	}
	return keyspace
}

func TestATokenForAPrefixWorksThereAndHearsOfNoOtherKey(t *testing.T) {
	s := startSecured(t, 1)
	for _, spec := range []kv.KeyspaceSpec{{Scheme: kv.RangeScheme}, {Scheme: kv.HashScheme, Buckets: 2}, {Scheme: kv.RingScheme, Separator: "/"}} {
		spec.Name = spec.Scheme
		name, keyspace, tap := spec.Name, s.share(spec), new(wiretap)
		token := s.token(name, kv.Grant{Right: kv.Administer, Keyspace: name, Prefix: "mine/"})
		c, mine := s.tapped(token, tap), kv.Selection{Prefix: "mine/"}
		want := func(what, got, want string) {
			t.Helper()
			if got != want {
				t.Errorf("%s: %s gave %q, want %q", name, what, got, want)
			}
		}
		point := func(request kv.Request) kv.Reply { return c.Point(&access.Point{Keyspace: name, Request: request}) }
		query := func(index string, limit int64) string {
			return keysOf(t, c.Query(access.Query{Keyspace: name, Index: index, Terms: []kv.Sieve{kv.Between("", "")}, Limit: limit}))
		}
		began, err := c.Now()
		must(t, err)
		want("a scan", keysOf(t, c.Scan(access.Listing{Keyspace: name, Keys: mine})), "mine/1 mine/2 mine/3")
		want("a reverse scan", keysOf(t, c.Scan(access.Listing{Keyspace: name, Keys: mine, Reverse: true, Limit: 2})), "mine/3 mine/2")
		want("the global index", query("id", 0), "mine/1 mine/2 mine/3")
		want("the local index", query("town", 2), "mine/1 mine/2")

		taken := point(kv.Request{Op: kv.OpPut, Key: "mine/4", Value: person(0)})
		wantCode(t, "taking a hidden key's term", taken.Err(), kv.Duplicate, "a key that the token may not see")
		_, err = c.Transact(func(tx *access.Tx) error {
			for row, err := range tx.Scan(access.Listing{Keyspace: name, Keys: kv.Selection{Prefix: "mine/", End: "mine/2"}}) {
				if err != nil {
					return err
				}
				_ = tx.Write(name, kv.Operation{Op: kv.OpDelete, Key: row.Key}) // a failure fails the commit
				_ = tx.Write(name, kv.Operation{Op: kv.OpPut, Key: "mine/4", Value: row.Value})
			}
			return nil
		})
		must(t, err)
		want("the global index, after a transaction", query("id", 0), "mine/4 mine/2 mine/3")

		must(t, c.Stripe(name, "mine/n", 2))
		for i := range 4 {
			reply := point(kv.Request{Op: kv.OpIncr, Key: "mine/n", Delta: 1})
			want("an increment", fmt.Sprint(reply.Number, reply.Err()), fmt.Sprint(i+1, nil))
		}
		_, err = c.Transact(func(tx *access.Tx) error {
			_, err := tx.Incr(name, "mine/n", 10)
			return err
		})
		must(t, err)
		want("the counter", string(point(kv.Request{Op: kv.OpGet, Key: "mine/n"}).Value), "14")
		s.wantForgeriesRefused(token, keyspace)

		erased, err := c.Apply(access.Batch{Keyspace: name, Operations: []kv.Operation{{Op: kv.OpErase, Keys: mine}}})
		must(t, err)
		var told []string
		for batch, err := range c.Watch(name, mine, began) {
			for _, change := range batch.Changes {
				told = append(told, strings.TrimPrefix(change.Key, "mine/"))
			}
			if must(t, err); batch.Through >= erased.Revision {
				break
			}
		}
		want("a watch", strings.Join(told, ""), "14nnnnnn234n")
		want("an admin's scan", strings.ReplaceAll(keysOf(t, s.admin.Session.In(s.ctx).Scan(access.Listing{Keyspace: name})), hidden, ""), "a mine0 mine n z")

		response, err := s.web().RoundTrip(s.request("GET /v1/query/"+name+"/town", "", token))
		must(t, err)
		body, err := io.ReadAll(response.Body)
		response.Body.Close()
		want("a query over HTTP", fmt.Sprint(response.StatusCode, string(body), err), "200<nil>")

		tap.mu.Lock()
		if heard := string(tap.heard); strings.Contains(heard, hidden) || strings.Contains(heard, hiddenInBase64) || strings.Contains(heard, `"hash":`) || !strings.Contains(heard, "mine/3") {
			t.Errorf("%s: the client heard %q", name, heard)
		}
		tap.mu.Unlock()
	}
}

// wantForgeriesRefused sends stored keys that the client never would, though each has the grant's prefix.
func (s *secured) wantForgeriesRefused(token string, keyspace *kv.Keyspace) {
	s.t.Helper()
	index, err := keyspace.Index("id")
	must(s.t, err)
	forged := []string{index.ID.Key("mine/"), keyspace.ID.Stripes().PartitionKey(0, "mine/n"), kv.Default.Key("mine/1"), kv.SystemKeyspace.Key("mine/")}
	c := s.heedless(token)
	for _, key := range forged {
		_, err := rpc.Ask(s.ctx, rpc.Secure(rpc.DialTCP, s.clientTLS(), token), s.addrs[0], kv.Request{Op: kv.OpPut, Flags: kv.Forward, Key: key})
		wantCode(s.t, fmt.Sprintf("a put of %q", key), err, kv.Forbidden, "")
		if _, err = c.Write(kv.Txn{Steps: []kv.Step{{Op: kv.OpPut, Key: key}}}); kv.KeyspaceOf(key) != kv.SystemKeyspace {
			wantCode(s.t, fmt.Sprintf("a commit of %q", key), err, kv.Forbidden, "")
		}
	}
	if keyspace.Partitions() > 1 {
		astray := keyspace.ID.PartitionKey((keyspace.Partition("mine/1")+1)%keyspace.Partitions(), "mine/1")
		_, err := rpc.Ask(s.ctx, rpc.Secure(rpc.DialTCP, s.clientTLS(), token), s.addrs[0], kv.Request{Op: kv.OpPut, Flags: kv.Forward, Key: astray})
		wantCode(s.t, "a put in another partition", err, kv.Forbidden, "partition")
	}
	for _, step := range []kv.Step{
		{Op: kv.OpGuard, Key: keyspace.Key("mine/1")},
		kv.Cover(index.ID, keyspace.Key("mine/1"), "", ""),
		{Op: kv.OpCheck, Key: keyspace.Key("z" + hidden), Flags: kv.IfPresent},
		kv.Step{Op: kv.OpErase}.Over(keyspace.Region("mine/", "mine1")),
	} {
		_, err := c.Write(kv.Txn{Steps: []kv.Step{step}})
		wantCode(s.t, fmt.Sprint("a commit of operation ", step.Op), err, kv.Forbidden, "")
	}
}

// forgetful is a client whose every errand reaches a node that has not heard of it, as after a failover.
type forgetful struct{ access.Driver }

func (f forgetful) Do(request kv.Request) kv.Reply {
	if request.Op == kv.OpFetch {
		request.Limit = 0
	}
	return f.Driver.Do(request)
}

func TestALongReadByALimitedTokenGoesOnAtAnotherNode(t *testing.T) {
	s := startSecured(t, 1)
	_, err := s.admin.CreateIndex(s.ctx, kv.IndexSpec{Keyspace: "default", Name: "id", Field: "id"}, func(kv.Index) {})
	must(t, err)
	token := s.token("app", kv.Grant{Right: kv.Write, Keyspace: "default", Prefix: "k"})
	c, writer := s.session(token).In(s.ctx), s.client(token)
	began, err := c.Now()
	must(t, err)
	keys := strings.Fields("k0 k1 k2 k3 k4 k5 k6")
	for i, key := range keys {
		_, err := writer.Put(s.ctx, key, fmt.Appendf(nil, `{"id":%d,"pad":"%0*d"}`, i, 600<<10, 0))
		must(t, err)
	}
	for _, c := range []access.Caller{c, {Driver: forgetful{c.Driver}, HasToken: true}} {
		for _, limit := range []int{7, 5} {
			scan, want := route.Scan{Limit: int64(limit % 7)}, strings.Join(keys[:limit], " ")
			scanned := keysOf(t, c.Scan(access.Listing{Keys: kv.Selection{Prefix: "k"}, Scan: scan}))
			found := keysOf(t, c.Query(access.Query{Index: "id", Terms: []kv.Sieve{kv.Between("", "")}, Scan: scan}))
			if scanned != want || found != want {
				t.Errorf("the scan gave %q and the query %q, want %q", scanned, found, want)
			}
		}
		var told []string
		for batch, err := range c.Watch("", kv.Selection{Prefix: "k"}, began) {
			for _, change := range batch.Changes {
				told = append(told, change.Key)
			}
			if must(t, err); len(told) >= len(keys) {
				break
			}
		}
		if !slices.Equal(told, keys) {
			t.Errorf("the watch told of %q", told)
		}
	}
}

func TestContendedTransactionsOfALimitedTokenApplyOnceThoughANodeStops(t *testing.T) {
	const callers, each = 6, 15
	s := startSecured(t, 3)
	_, err := s.admin.Session.Do(s.ctx, kv.Request{Op: kv.OpSplit, Key: kv.Default.Key("bank/b")})
	must(t, err)
	token := s.token("bank", kv.Grant{Right: kv.Write, Keyspace: "default", Prefix: "bank/"})
	var done, doubtful [callers]int
	var group errgroup.Group
	for caller := range callers {
		c := s.client(token)
		group.Go(func() error {
			for i := range each {
				if caller == 0 && i == each/3 {
					group.Go(s.nodes[0].Stop)
				}
				switch err := c.Txn(s.ctx, transfer); kv.CodeOf(err) {
				case kv.OK:
					done[caller]++
				case kv.UnknownOutcome:
					doubtful[caller]++
				default:
					return err
				}
			}
			return nil
		})
	}
	must(t, group.Wait())
	items, err := s.client(token).GetMany(s.ctx, []string{"bank/a", "bank/b"})
	must(t, err)
	least, most := 0, 0
	for caller := range callers {
		least, most = least+done[caller], most+done[caller]+doubtful[caller]
	}
	if moved, _ := strconv.Atoi(string(items[1].Value)); string(items[0].Value) != strconv.Itoa(-moved) || moved < least || moved > most || least < most-callers {
		t.Errorf("the accounts have %s and %s, after %d to %d transfers", items[0].Value, items[1].Value, least, most)
	}
}

func transfer(tx *client.Txn) error {
	_, _ = tx.Incr("bank/a", -1) // a failure fails the commit
	_, err := tx.Incr("bank/b", 1)
	return err
}

func TestALimitedTokenHoldsUpNeitherWritersNorBackups(t *testing.T) {
	s := startSecured(t, 1)
	reader := s.heedless(s.token("reader", kv.Grant{Right: kv.Read}))
	_, err := reader.Write(kv.Txn{Steps: []kv.Step{{Op: kv.OpCheck, Key: kv.Default.Key("k"), Flags: kv.IfRevision}}})
	wantCode(t, "a reader's commit", err, kv.Forbidden, "commit")

	owner := admin.Admin{Session: s.session(s.token("owner", kv.Grant{Right: kv.Administer, Keyspace: "shop"}))}
	_, err = owner.CreateKeyspace(s.ctx, kv.KeyspaceSpec{Name: "shop", Scheme: kv.RangeScheme, Restoring: "x"})
	wantCode(t, "making a keyspace as a restore does", err, kv.Forbidden, "")
	_, err = owner.CreateKeyspace(s.ctx, kv.KeyspaceSpec{Name: "shop", Scheme: kv.RangeScheme})
	must(t, err)
	wantCode(t, "marking it as being restored", owner.AlterKeyspace(s.ctx, kv.KeyspaceChange{Name: "shop", Restoring: new("x")}), kv.Forbidden, "")
	must(t, owner.AlterKeyspace(s.ctx, kv.KeyspaceChange{Name: "shop", Restoring: new("")}))
}
