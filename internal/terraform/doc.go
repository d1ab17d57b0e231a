// Package terraform translates between XC objects and the resources of volterra, F5's
// Terraform provider. It reads no tenant and judges nothing.
//
// Terms:
//
//   - A plan file is the output of "terraform show -json" or "tofu show -json". [Read]
//     turns it into the changes that an apply would make.
//   - Resource values are one resource's arguments as a plan file has them. There, every
//     block is a list, and XC's markers ({}) are true.
//   - An unknown value is one that Terraform works out only during the apply.
//   - The sent object is what the provider sends to XC for some resource values. The
//     stored object is what XC holds afterwards, once it has filled in its defaults.
//   - A managed object is one that Terraform, or a tool like it, will overwrite.
//
// The catalog's schemas drive both directions. provider_quirks.go lists where the provider
// departs from them.
package terraform
