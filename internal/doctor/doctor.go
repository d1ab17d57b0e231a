// Package doctor examines a tenant for the commands check and probe. It only reads.
//
// [Check] says whether the server can work there: whether the namespaces exist, and the
// user's role allows what the enabled topics need.
//
// [Probe] tests assumptions, which are the things that the server believes of XC and that F5
// does not promise. An assumption is confirmed only by a comparison that could have come out
// otherwise. Its results hold counts and the server's own words, and nothing from the tenant.
package doctor
