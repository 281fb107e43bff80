package daemon

import (
	"context"
	"log/slog"
	"net"
	"os"

	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/hostname"
)

// hostNames are the names of the host that a port is on.
type hostNames struct {
	// given is as configured or, for a wildcard, the kernel's. canonical is what the name service makes of that.
	given, canonical string
	lookupFailed     bool
}

func findNames(ctx context.Context, endpoint conf.Endpoint, log *slog.Logger) hostNames {
	given := endpoint.Host
	if net.ParseIP(given).IsUnspecified() {
		if name, err := os.Hostname(); err == nil {
			given = name
		}
	}
	canonical, err := hostname.Canonical(ctx, net.DefaultResolver, given)
	if err != nil {
		log.Warn("cannot look up this host's canonical name, so it goes by the one given", "name", given, "error", err)
	}
	return hostNames{given: given, canonical: canonical, lookupFailed: err != nil}
}

// publicHost is the name that others can call a ResourceManager by: as configured, unless that is a wildcard.
func publicHost(endpoint conf.Endpoint) string {
	if net.ParseIP(endpoint.Host).IsUnspecified() {
		return findNames(context.Background(), endpoint, slog.Default()).canonical
	}
	return endpoint.Host
}
