// Package yarn holds the vocabulary of a YARN cluster: ids, resources, states,
// launch specifications, reports and errors. It does no I/O.
//
// Structs here gain fields over time, so write their literals with field names.
package yarn
