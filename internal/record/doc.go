// Package record owns the JSON form of a row, as in
//
//	{"key":"a","value":"b","revision":"1798891200000000001"}
//
// that of a transaction, and the reading of files: those that hold one item a
// line, and tables in CSV and TSV. Bytes that are not UTF-8
// go in key_base64 and value_base64, so any row survives the trip exactly.
//
// Of this project it imports only kv.
package record
