// Package activity reports what a load balancer's ordinary traffic does: its requests and
// latency over time, why it answers with errors, and which API endpoints it serves. It shows
// no value from a visitor's request.
package activity
