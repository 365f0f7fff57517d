package web

import (
	"errors"
	"net/netip"
	"slices"
	"syscall"
)

var errPrivate = errors.New("the address is private, and only public ones may be fetched")

// checkAddress runs on the resolved address just before connecting, so no DNS answer can get round it.
func (c *Client) checkAddress(_, address string, _ syscall.RawConn) error {
	peer, err := netip.ParseAddrPort(address)
	if err == nil && !c.AllowPrivate && peer != c.allowed && !public(peer.Addr()) {
		return errPrivate
	}
	return err
}

// public follows IANA's special-purpose address registries (RFC 6890).
func public(ip netip.Addr) bool {
	within := func(prefix string) bool { return netip.MustParsePrefix(prefix).Contains(ip) }
	ip = ip.Unmap()
	if within("64:ff9b::/96") { // NAT64, by which an IPv6-only host reaches every IPv4 site
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	reserved := []string{
		"0.0.0.0/8", "100.64.0.0/10", "192.0.0.0/24", "192.0.2.0/24", "198.18.0.0/15",
		"198.51.100.0/24", "203.0.113.0/24", "240.0.0.0/4",
		"168.63.129.16/32", // Azure's host agent
		"2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20",
	}
	assigned := ip.Is4() || within("2000::/3")
	return assigned && ip.IsGlobalUnicast() && !ip.IsPrivate() && !slices.ContainsFunc(reserved, within)
}
