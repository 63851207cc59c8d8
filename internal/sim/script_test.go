package sim

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"

	"github.com/rangekv/rangekv/change"
	"github.com/rangekv/rangekv/internal/host"
	"github.com/rangekv/rangekv/kv"
)

// TestScripts runs the stories in testdata. A block has a command on each line,
// and then what they print. After a deliberate change, run it with -rewrite.
func TestScripts(t *testing.T) {
	t.Parallel()
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		t.Parallel()
		s := &script{test: t}
		datadriven.RunTest(t, path, func(_ *testing.T, d *datadriven.TestData) string {
			first := d.Cmd
			for _, arg := range d.CmdArgs {
				first += " " + arg.String()
			}
			return s.play(first + "\n" + d.Input)
		})
	})
}

type script struct {
	*Cluster
	test *testing.T
	// client makes the story's reads and writes, and no change of ranges.
	client *Client
	output []string
	// route is what "remember" last saw.
	route kv.ReplicaStatus
	// held has the packets that "hold" has taken.
	held []Packet
	// servers has the nodes that have answered gets since they were last printed.
	servers  []kv.NodeID
	stopLoad func()
}

// play runs a block. "each NAME VALUE..." runs the rest once for each value in
// place of $NAME, and prints the outcome once if it is always the same.
func (s *script) play(block string) string {
	line, rest, _ := strings.Cut(block, "\n")
	switch words := strings.Fields(line); {
	case len(words) == 0:
		return ""
	case words[0] == "each":
		var outcomes []string
		labelled := ""
		for _, value := range words[2:] {
			s.test.Logf("%s is %s", words[1], value)
			outcome := s.play(strings.ReplaceAll(rest, "$"+words[1], value))
			outcomes, labelled = append(outcomes, outcome), labelled+fmt.Sprintf("if %s is %s:\n%s", words[1], value, outcome)
		}
		if len(slices.Compact(outcomes)) == 1 {
			return outcomes[0]
		}
		return labelled
	default:
		s.output = nil
		if verb, args := words[0], words[1:]; !s.act(verb, args) && !s.harm(verb, args) && !s.show(verb, args) {
			s.test.Fatalf("unknown command %q", line)
		}
		printed := strings.Join(s.output, "")
		return printed + s.play(rest)
	}
}

func (s *script) printf(format string, args ...any) {
	s.output = append(s.output, fmt.Sprintf(format+"\n", args...))
}

func (s *script) number(word string) int {
	n, err := strconv.Atoi(word)
	if err != nil {
		s.test.Fatal(err)
	}
	return n
}

func (s *script) node(word string) *Node { return s.Node(kv.NodeID(s.number(word))) }

func (s *script) duration(word string) time.Duration {
	d, err := time.ParseDuration(word)
	s.must(err)
	return d
}

func choose[T any](s *script, word string, choices map[string]T) T {
	choice, ok := choices[word]
	if !ok {
		s.test.Fatalf("%q is not one of %v", word, choices)
	}
	return choice
}

// found takes NODES [racks=N] [SETTING=VALUE...]. The cluster is as stage leaves
// it, with the oracle on node 3 and "pear" holding "old".
func (s *script) found(args []string) {
	if s.Cluster != nil {
		s.Close()
	}
	options := Options{Nodes: s.number(args[0])}
	var settings []string
	for _, arg := range args[1:] {
		name, value, _ := strings.Cut(arg, "=")
		if name != "racks" {
			settings = append(settings, name, value)
			continue
		}
		for i := range options.Nodes {
			options.Localities = append(options.Localities, kv.Locality(fmt.Sprint("rack=", i%s.number(value))))
		}
	}
	*s = script{test: s.test}
	s.Cluster, s.client = stageWith(s.test, options, 3, settings...)
}

// request reads one of:
//
//	get KEY, put KEY VALUE, incr KEY
//	split KEY [NODE], merge KEY, move KEY FROM TO, lead KEY NODE, cancel KEY
//	decommission NODE [cancel]
func (s *script) request(words []string) kv.Request {
	op := choose(s, words[0], map[string]kv.Op{
		"get": kv.OpGet, "put": kv.OpPut, "incr": kv.OpIncr, "split": kv.OpSplit, "merge": kv.OpMerge,
		"move": kv.OpMove, "lead": kv.OpLead, "cancel": kv.OpCancel, "decommission": kv.OpDecommission,
	})
	request := kv.Request{Op: op, Key: Key(words[1])}
	if op == kv.OpIncr {
		request.Delta = 1
	}
	switch {
	case op == kv.OpMerge:
		return s.mergeOrder(words[1])
	case op == kv.OpMove:
		return moveOrder(request.Key, s.node(words[2]).ID, s.node(words[3]).ID)
	case op == kv.OpDecommission:
		return kv.Request{Op: op, Value: kv.JSON(kv.Decommission{Node: s.node(words[1]).ID, Cancel: len(words) > 2})}
	case op == kv.OpPut:
		request.Value = []byte(words[2])
	case len(words) > 2:
		request.Node = s.node(words[2]).ID
	}
	return request
}

// act runs the commands of clients and operators. A request prints only a value or a failure.
func (s *script) act(verb string, args []string) bool {
	switch verb {
	case "cluster":
		s.found(args)
	case "get", "put", "incr":
		if reply := s.client.Start(s.request(append([]string{verb}, args...))).Wait(); reply.Code != kv.OK {
			s.printf("%s %s: %v", verb, args[0], reply.Code)
		} else if verb == "get" {
			s.printf("%s = %s", args[0], reply.Value)
		}
	case "split", "merge", "move", "lead", "cancel", "decommission":
		if reply := s.order(s.request(append([]string{verb}, args...))); reply.Code != kv.OK {
			s.printf("%s: %v: %s", verb, reply.Code, reply.Value)
		}
	case "begin": // REQUEST: the leader is asked once, so only replicated state can finish it
		request := s.request(args)
		s.Leader(request.Key).Ask(request)
	case "remember": // KEY: the route that "ask-stale" uses
		s.route = s.Leader(Key(args[0])).status(args[0])
	case "ask", "ask-stale": // NODE REQUEST, with no router
		s.ask(s.node(args[0]), args[1:], verb == "ask-stale")
	case "timeout": // DURATION, of the client's requests
		s.client.Timeout = s.duration(args[0])
	case "fill": // PREFIX KEYS
		s.client.fill(args[0], s.number(args[1]))
	case "overwrite": // KEY TIMES
		s.client.overwrite(args[0], s.number(args[1]))
	case "heat": // KEY
		s.heat(args[0])
	case "cool":
		s.stopLoad()
	case "run": // DURATION
		s.Run(s.duration(args[0]))
	case "await": // NODE KEY TEXT: until "replicas" would print the text for the key's range
		n, text := s.node(args[0]), strings.Join(args[2:], " ")
		s.RunUntil(text, func() bool {
			r := n.status(args[1])
			return r.ID != 0 && strings.Contains(describe(r)+" "+r.Progress.Phase, text)
		})
	case "await-proposal":
		s.awaitProposal(choose(s, args[0], map[string]change.Kind{"publish": change.PublishSplit, "commit": change.CommitMerge}))
	default:
		return false
	}
	return true
}

func (s *script) ask(n *Node, words []string, stale bool) {
	request := s.request(words)
	if request.Origin = (kv.Origin{Client: kv.ClientID(s.Rand.Uint64()), Seq: 1}); stale {
		request.Range, request.Epoch = s.route.ID, s.route.Epoch
	}
	p := n.Ask(request)
	switch {
	case !s.Within(300*time.Millisecond, func() bool { return p.Done }):
		s.printf("node %d does not answer", n.ID)
	case p.Reply.Code == kv.OK:
		s.printf("node %d answers %q", n.ID, p.Reply.Value)
	default:
		s.printf("node %d refuses: %v", n.ID, p.Reply.Code)
		for _, route := range p.Reply.Routes {
			s.printf("  %s", describe(kv.ReplicaStatus{Route: route}))
		}
	}
}

// heat gets a counter 250 times a second and increments it 10 times. It fails
// the test if a get sees less than anyone had been told when it began.
func (s *script) heat(counter string) {
	reader, told, requests := s.NewClient(), 0, 0
	reader.DropReplies(func(from kv.NodeID, reply kv.Reply) bool {
		if _, err := strconv.Atoi(string(reply.Value)); err == nil && !slices.Contains(s.servers, from) {
			s.servers = append(s.servers, from)
		}
		return false
	})
	incr := s.request([]string{"incr", counter})
	s.client.Do(incr)
	s.stopLoad = s.every(4*time.Millisecond, func() {
		least := told
		reader.Go(kv.Request{Op: kv.OpGet, Key: incr.Key}, func(reply kv.Reply) {
			s.must(reply.Err())
			seen := s.number(string(reply.Value))
			if told = max(told, seen); seen < least {
				s.Failf("a get saw %d after %d was known", seen, least)
			}
		})
		if requests++; requests%25 == 0 {
			s.client.Go(incr, func(reply kv.Reply) {
				s.must(reply.Err())
				told = max(told, int(reply.Number))
			})
		}
	})
}

// harm runs the commands that cause and end faults.
func (s *script) harm(verb string, args []string) bool {
	onNodes := map[string]func(*Node){
		"kill": (*Node).LosePower, "start": (*Node).Start, "power-cycle": (*Node).powerCycle,
		"pause": (*Node).Pause, "resume": (*Node).Resume, "unstall": (*Node).Unstall,
		"isolate": func(n *Node) { s.Isolate(n.ID) },
	}
	switch verb {
	case "stall": // NODE LANE
		s.node(args[0]).Stall(choose(s, args[1], map[string]host.Lane{"log": host.LogLane, "apply": host.ApplyLane, "copies": host.BackgroundLane}))
	case "deafen": // NODE rID: it gets no Raft message of the range
		to, id := s.node(args[0]).ID, kv.RangeID(s.number(args[1][1:]))
		s.alsoIntercept(func(p Packet) bool {
			m, ok := p.Raft()
			return ok && p.To == to && m.Range == id
		})
	case "hold": // NODE OPERATION: its requests to other nodes
		s.hold(s.node(args[0]).ID, choose(s, args[1], map[string]kv.Op{
			"publish": kv.OpPublish, "freeze": kv.OpFreeze, "feed": kv.OpFeed, "audit": kv.OpAudit,
		}))
	case "deliver": // those held so far, newest first
		expect(s.Cluster, "some packets are held", len(s.held) > 0, true)
		for _, p := range slices.Backward(s.held) {
			s.Deliver(p)
			s.Run(5 * time.Millisecond)
		}
	case "lose-routes": // COUNT: the client's next replies that would correct its map
		left := s.number(args[0])
		s.client.DropReplies(func(_ kv.NodeID, reply kv.Reply) bool {
			if left == 0 || reply.Code != kv.Redirect && len(reply.Routes) == 0 {
				return false
			}
			left--
			s.printf("a correction is lost")
			return true
		})
	case "heal":
		s.Heal()
	default: // NODE... or "all"
		for _, n := range s.Nodes {
			if onNodes[verb] != nil && (args[0] == "all" || slices.Contains(args, fmt.Sprint(n.ID))) {
				onNodes[verb](n)
			}
		}
		return onNodes[verb] != nil
	}
	return true
}

func (s *script) alsoIntercept(take func(Packet) bool) {
	before := s.Intercept
	s.Intercept = func(p Packet) bool { return take(p) || before != nil && before(p) }
}

func (s *script) hold(from kv.NodeID, op kv.Op) {
	s.alsoIntercept(func(p Packet) bool {
		var request kv.Request
		d := kv.NewDecoder(p.Message[1:])
		if d.Request(&request); p.From != from || d.Finish() != nil || request.Op != op {
			return false
		}
		s.held = append(s.held, p)
		return true
	})
}

// show runs the commands that check and print.
func (s *script) show(verb string, args []string) bool {
	switch verb {
	case "settle": // fails unless the ranges come to rest, whole and equal
		s.RunUntilReady()
		s.CheckSettled()
		s.wantNoRemainsOfSplits()
	case "ranges": // the directory's, but for the system range
		for _, route := range s.NewClient().Do(kv.Request{Op: kv.OpLookup, Key: Key("")}).Routes {
			s.printf("%s", describe(kv.ReplicaStatus{Route: route}))
		}
	case "replicas": // NODE
		n := s.node(args[0])
		replicas := slices.DeleteFunc(n.Replicas(), func(r kv.ReplicaStatus) bool { return r.ID == kv.SystemRange })
		for _, r := range replicas {
			s.printf("node %d has %s", n.ID, describe(r))
		}
		if len(replicas) == 0 {
			s.printf("node %d has no user range", n.ID)
		}
	case "leads": // NODE KEY
		s.printf("node %s leads %s: %v", args[0], args[1], s.node(args[0]).status(args[1]).Leading)
	case "events": // KIND...
		for _, e := range s.events(args...) {
			s.printf("%s: %s", e.Kind, e.What)
		}
	case "servers": // of the gets of "heat", over half a second
		s.servers = nil
		s.Run(500 * time.Millisecond)
		s.printf("nodes that serve the gets: %d", len(s.servers))
	default:
		return false
	}
	return true
}

func (c *Cluster) wantNoRemainsOfSplits() {
	for _, n := range c.Nodes {
		if !n.Up() {
			continue
		}
		view := n.Store.Checkpointed()
		remains := len(slices.Collect(view.Shadows()))
		for _, r := range n.Replicas() {
			remains += len(slices.Collect(view.CatchUp(r.ID, 0)))
		}
		view.Close()
		expect(c, "shadows and catch-up records on "+n.Addr, remains, 0)
	}
}

func describe(r kv.ReplicaStatus) string {
	roles := map[kv.Role]string{kv.Learner: "learner-", kv.Incoming: "incoming-", kv.Outgoing: "outgoing-"}
	_, span, _ := strings.Cut(r.String(), "/")
	text := fmt.Sprintf("r%d %s on", r.ID, span)
	for _, id := range slices.Sorted(slices.Values(r.Nodes())) {
		replica, _ := r.ReplicaOn(id)
		text += fmt.Sprintf(" %s%d", roles[replica.Role], id)
	}
	if r.State != kv.Active {
		text += " " + r.State.String()
	}
	return text
}
