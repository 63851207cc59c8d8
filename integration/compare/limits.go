package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/rangekv/rangekv/internal/bench"
)

const (
	syncBytes, syncSamples           = 4 << 10, 200
	roundTripBytes, roundTripSamples = 64, 5000
	readSamples                      = 50_000
	// The data set for Pebble is cut to half of this, so that it stays cached.
	pebbleCacheBytes = 128 << 20
)

// describeLimits gives the median times of the steps that no design avoids.
func describeLimits(dir string, config bench.Config) (string, error) {
	sync, syncErr := timeSync(filepath.Join(dir, "sync"))
	trip, tripErr := timeRoundTrip()
	read, readErr := timePebbleRead(filepath.Join(dir, "pebble"), config)
	return fmt.Sprintf("one sync %s, one stream round trip %s, one Pebble read %s",
		formatMicroseconds(float64(sync)), formatMicroseconds(float64(trip)), formatMicroseconds(float64(read))), errors.Join(syncErr, tripErr, readErr)
}

func medianTime(samples int, step func() error) (time.Duration, error) {
	times := make([]time.Duration, samples)
	for i := range times {
		began := time.Now()
		if err := step(); err != nil {
			return 0, err
		}
		times[i] = time.Since(began)
	}
	return median(times), nil
}

// timeSync overwrites one block, so that only the first sync has metadata to write.
func timeSync(path string) (time.Duration, error) {
	file, err := os.Create(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	block := make([]byte, syncBytes)
	return medianTime(syncSamples, func() error {
		block[0]++
		if _, err := file.WriteAt(block, 0); err != nil {
			return err
		}
		return syscall.Fdatasync(int(file.Fd()))
	})
}

// timeRoundTrip echoes a small message over loopback TCP, within this process.
func timeRoundTrip() (time.Duration, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, err
	}
	defer listener.Close()
	near, err := net.Dial("tcp", listener.Addr().String())
	if err != nil {
		return 0, err
	}
	defer near.Close()
	far, err := listener.Accept()
	if err != nil {
		return 0, err
	}
	go func() {
		defer far.Close()
		// The wrappers keep Copy to plain reads and writes. It ends with near.
		_, _ = io.Copy(struct{ io.Writer }{far}, struct{ io.Reader }{far})
	}()
	message := make([]byte, roundTripBytes)
	return medianTime(roundTripSamples, func() error {
		if _, err := near.Write(message); err != nil {
			return err
		}
		_, err := io.ReadFull(near, message)
		return err
	})
}

// timePebbleRead gets uniformly chosen keys of the data set from flushed, cached tables.
func timePebbleRead(dir string, config bench.Config) (_ time.Duration, err error) {
	config.Keys = min(config.Keys, int(pebbleCacheBytes/2/(config.KeyBytes+config.ValueBytes)))
	rows, err := dataSetRows(context.Background(), config)
	if err != nil {
		return 0, err
	}
	db, err := pebble.Open(dir, &pebble.Options{CacheSize: pebbleCacheBytes, DisableWAL: true, Logger: quietLogger{pebble.DefaultLogger}})
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, db.Close(), os.RemoveAll(dir)) }()
	for _, row := range rows {
		if err := db.Set(asBytes(row.Key), row.Value, pebble.NoSync); err != nil {
			return 0, err
		}
	}
	if err := db.Compact(context.Background(), []byte{0}, []byte{0xff}, false); err != nil {
		return 0, err
	}
	return medianTime(readSamples, func() error {
		_, closer, err := db.Get(asBytes(rows[rand.IntN(len(rows))].Key))
		if err != nil {
			return err
		}
		return closer.Close()
	})
}

type quietLogger struct{ pebble.Logger }

func (quietLogger) Infof(string, ...any) {}
