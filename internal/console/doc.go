// Package console is the web page that every node serves, and the data behind
// it. It only reads, through a session, and only while someone is looking.
// The page is in web/, and is served as it is written.
package console
