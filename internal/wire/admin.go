package wire

import "github.com/spindle-yarn/spindle/internal/wire/hrpc"

const adminProtocol = "org.apache.hadoop.yarn.server.api.ResourceManagerAdministrationProtocolPB"

// NewAdminServer refuses every call by name. Against a closed port, Hadoop's
// rmadmin would try again for a quarter of an hour.
func NewAdminServer(options ServerOptions) *hrpc.Server {
	return newServer(options, adminProtocol, hrpc.Protocol{})
}
