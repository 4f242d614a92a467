// A release for Linux is linked statically, where the C library's resolver cannot load its modules.
//
//go:debug netdns=go

package main
