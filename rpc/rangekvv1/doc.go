// Package rangekvv1 is the public gRPC API, rangekv.v1. It owns kv.proto and
// the code that scripts/generate makes from it.
//
// It imports no other package of this project.
package rangekvv1
