package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"os"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/rangekv/rangekv/internal/record"
	"github.com/rangekv/rangekv/kv"
)

const (
	// etcdTransactionPuts is the most that etcd allows by default.
	etcdTransactionPuts = 128
	// A transaction is sent early once it has this much, to stay within etcdRequestBytes.
	etcdTransactionBytes = 512 << 10
	exportBufferBytes    = 256 << 10
)

// importFile parses with the code of 'rangekv import', while several
// transactions are in flight. The file's keys must be distinct.
func (e *etcdCluster) importFile(ctx context.Context, path string, transactions int) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	c, err := dialEtcd(e.clientAddrs[e.leader])
	if err != nil {
		return err
	}
	defer c.Close()
	senders, ctx := errgroup.WithContext(ctx)
	senders.SetLimit(transactions)
	for reader := record.NewReader(file); ctx.Err() == nil; {
		puts, err := readPuts(reader)
		if err != nil || len(puts) == 0 {
			return errors.Join(err, senders.Wait())
		}
		senders.Go(func() error {
			_, err := c.Txn(ctx).Then(puts...).Commit()
			return err
		})
	}
	return errors.Join(senders.Wait(), ctx.Err())
}

// readPuts returns the next transaction's puts, of which there are none at the end.
func readPuts(reader *record.Reader) ([]clientv3.Op, error) {
	puts := make([]clientv3.Op, 0, etcdTransactionPuts)
	for size := 0; len(puts) < etcdTransactionPuts && size < etcdTransactionBytes; {
		row, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		puts, size = append(puts, clientv3.OpPut(row.Key, asString(row.Value))), size+len(row.Key)+len(row.Value)
	}
	return puts, nil
}

// exportTo formats with the code of 'rangekv export', while the next page of
// the same snapshot is on its way.
func (e *etcdCluster) exportTo(ctx context.Context, file *os.File, pageRows int) error {
	c, err := dialEtcd(e.clientAddrs[e.leader])
	if err != nil {
		return err
	}
	defer c.Close()
	pages := make(chan *clientv3.GetResponse, 1)
	var fetcher errgroup.Group
	fetcher.Go(func() error {
		defer close(pages)
		for start, revision := "\x00", int64(0); ; {
			page, err := c.Get(ctx, start, clientv3.WithFromKey(), clientv3.WithLimit(int64(pageRows)), clientv3.WithRev(revision))
			if err != nil {
				return err
			}
			if pages <- page; !page.More {
				return nil
			}
			start, revision = string(page.Kvs[len(page.Kvs)-1].Key)+"\x00", cmp.Or(revision, page.Header.Revision)
		}
	})
	out := bufio.NewWriterSize(file, exportBufferBytes)
	var line []byte
	for page := range pages {
		for _, row := range page.Kvs {
			line = record.Append(line[:0], kv.Row{Key: asString(row.Key), Value: row.Value, Revision: kv.Revision(row.ModRevision)}, false)
			line = append(line, '\n')
			_, _ = out.Write(line) // Flush reports a failure
		}
	}
	return errors.Join(fetcher.Wait(), out.Flush())
}
