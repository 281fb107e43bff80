// Package web serves the daemons' HTTP ports.
package web

import (
	"context"
	"net"
	"net/http"
	"time"
)

// Serve answers until ctx ends. Tracking and log URLs lead here, so it says that there is nothing behind them.
func Serve(ctx context.Context, listener net.Listener) {
	server := &http.Server{
		ReadHeaderTimeout: 30 * time.Second, IdleTimeout: time.Minute,
		Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, "Web pages, the proxy and the REST interface are not supported by Spindle yet.", http.StatusNotImplemented)
		}),
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_ = server.Serve(listener)
}
