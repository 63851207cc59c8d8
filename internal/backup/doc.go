// Package backup copies one revision of every keyspace into a directory, and
// from there into a cluster of any size. It owns the files, which docs/backup.md
// gives to the byte.
//
// An incremental backup is the difference between a scan and the backups before
// it, so it needs no history. Everything streams, in order of keyspace and key.
package backup
