// Package pb holds the generated messages of YARN's protocols.
//
// The sources in spindle/ declare only the fields that Spindle uses. Each type
// bears the name of Hadoop's without its "Proto" suffix, and a peer test
// compares names, numbers, types and defaults with the descriptors in Hadoop's
// jars. The file paths and the protobuf package differ from Hadoop's so that a
// library that registers Hadoop's own files can share a binary with this one.
package pb

//go:generate go run ./generate
