// Package logs searches and counts XC's logs.
//
// XC answers most mistakes with an empty result and no error. So every search has an explicit
// window and only known keys, and no value can change the syntax of its query. A decoded record
// has an allow-list of fields, with secrets masked.
//
// The terms, in the order in which a question meets them:
//
//   - A [Source] is one of XC's logs. A [Log] is a source with the type of its records.
//   - A [Scope] selects records: some namespaces, a [Window] of time, and filters.
//   - A [Filter] is a comparison as a caller writes it. Once checked, it is a condition, whose
//     patterns are the values or regular expressions that XC will look for.
//   - A query is what one request asks XC, and consists of matchers such as src_ip="192.0.2.1".
//     A scope needs several queries if one of its filters has a long list.
//   - A part is one query in one namespace, over a window that XC accepts.
//   - A survey asks the same of every part of a scope, and collects the answers. What it could
//     not read is a [fault.Gap].
package logs
