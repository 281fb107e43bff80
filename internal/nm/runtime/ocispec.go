package runtime

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	oci "github.com/opencontainers/runtime-spec/specs-go"
	"golang.org/x/sys/unix"

	"github.com/spindle-yarn/spindle/internal/account"
	"github.com/spindle-yarn/spindle/internal/conf"
	"github.com/spindle-yarn/spindle/internal/nm/proc"
	"github.com/spindle-yarn/spindle/internal/nm/proc/supervisor"
)

// imagePath is Docker's PATH for an image that has none.
const imagePath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// ociSpec is what runc is told of a launch.
func (p *Linux) ociSpec(launch Launch, mounts []mount) (*oci.Spec, error) {
	request := launch.Image.Request
	process, err := p.ociProcess(launch)
	if err != nil {
		return nil, err
	}
	spec := &oci.Spec{
		Version:  "1.0.2",
		Root:     &oci.Root{Path: supervisor.RootDir, Readonly: request.policy.kind == runcType},
		Process:  process,
		Hostname: request.hostname,
		Mounts:   ociMounts(request, mounts),
		Linux:    &oci.Linux{Namespaces: namespacesOf(request), Seccomp: request.policy.seccomp},
	}
	if !request.privileged {
		spec.Linux.MaskedPaths = []string{"/proc/kcore", "/proc/keys", "/proc/timer_list", "/sys/firmware"}
		spec.Linux.ReadonlyPaths = []string{"/proc/bus", "/proc/fs", "/proc/irq", "/proc/sys", "/proc/sysrq-trigger"}
	}
	if err := launch.Devices.Inject(spec); err != nil {
		return nil, err
	}
	// The container's own cgroups have its limits, and deny it the devices of others.
	spec.Linux.Resources = nil
	return spec, nil
}

func namespacesOf(request *ImageRequest) []oci.LinuxNamespace {
	namespaces := []oci.LinuxNamespace{{Type: oci.MountNamespace}, {Type: oci.IPCNamespace}, {Type: oci.UTSNamespace}}
	if !request.hostPIDs {
		namespaces = append(namespaces, oci.LinuxNamespace{Type: oci.PIDNamespace})
	}
	if request.network == noNetwork {
		namespaces = append(namespaces, oci.LinuxNamespace{Type: oci.NetworkNamespace})
	}
	return namespaces
}

// ociMounts takes the sources from where the supervisor has put them.
func ociMounts(request *ImageRequest, mounts []mount) []oci.Mount {
	special := func(kind, destination, options string) oci.Mount {
		return oci.Mount{Type: kind, Source: kind, Destination: destination, Options: conf.SplitList(options)}
	}
	all := []oci.Mount{
		special("proc", "/proc", "nosuid,nodev,noexec"),
		special("tmpfs", "/dev", "nosuid,mode=755,size=65536k"),
		special("devpts", "/dev/pts", "nosuid,noexec,newinstance,ptmxmode=0666,mode=0620"),
		special("tmpfs", "/dev/shm", "nosuid,nodev,mode=1777"),
		// The machine's own has the container's cgroups, from which a JVM learns its size.
		{Source: "/sys", Destination: "/sys", Options: readOnly("rbind", "nosuid", "nodev", "noexec")},
	}
	scratch := request.tmpfsMounts
	if request.policy.kind == runcType {
		scratch = slices.Concat([]string{"/tmp", "/var/tmp"}, scratch)
	}
	for _, destination := range scratch {
		all = append(all, special("tmpfs", filepath.Clean(destination), "nosuid,nodev,mode=1777"))
	}
	for i, m := range mounts {
		options := []string{"rbind", "nosuid", "nodev", cmp.Or(m.propagation, "rprivate")}
		if !m.writable {
			options = readOnly(options...)
		}
		source := supervisor.BoundPrefix + strconv.Itoa(i)
		all = append(all, oci.Mount{Source: source, Destination: m.destination, Options: options})
	}
	// A mount would hide those below it that came earlier.
	slices.SortStableFunc(all, func(a, b oci.Mount) int {
		return strings.Count(a.Destination, "/") - strings.Count(b.Destination, "/")
	})
	return all
}

// readOnly makes the options of a mount read-only, with all that is mounted below it if the kernel can do that.
func readOnly(options ...string) []string {
	options = append(options, "ro")
	// Linux has this call from 5.12 on, and looks at its flags before all else.
	const invalidFlags = 1
	if errors.Is(unix.MountSetattr(-1, "", invalidFlags, &unix.MountAttr{}), unix.EINVAL) {
		options = append(options, "rro")
	}
	return options
}

func idsInside(owner *account.Account) oci.User {
	if isRootless() {
		return oci.User{}
	}
	if owner == nil {
		return oci.User{GID: uint32(os.Getegid())}
	}
	ids := oci.User{UID: uint32(owner.UID), GID: uint32(owner.Groups[0])}
	for _, group := range owner.Groups {
		ids.AdditionalGids = append(ids.AdditionalGids, uint32(group))
	}
	return ids
}

func (p *Linux) ociProcess(launch Launch) (*oci.Process, error) {
	request := launch.Image.Request
	process := &oci.Process{
		User:            idsInside(launch.Owner),
		Args:            p.firstProcess(launch),
		Cwd:             launch.Dirs.Work,
		NoNewPrivileges: true,
	}
	process.Capabilities = capabilitiesOf(request, process.User.UID == 0)
	env := imageEnv(launch.Image)
	if request.usesEntryPoint {
		script := p.script(launch)
		maps.Copy(env, script.PlainEnv())
		process.Args = entryPointArgs(launch.Image, script)
		process.Cwd = filepath.Join("/", launch.Image.WorkingDir)
	}
	if len(process.Args) == 0 {
		return nil, errors.New("its image has no entry point, and it has no command")
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		process.Env = append(process.Env, name+"="+env[name])
	}
	return process, nil
}

func imageEnv(image *Image) map[string]string {
	env := map[string]string{"PATH": imagePath}
	for _, entry := range image.Env {
		if name, value, _ := strings.Cut(entry, "="); name != "" {
			env[name] = value
		}
	}
	return env
}

// entryPointArgs splits the command at commas, as Hadoop does. No shell reads it.
func entryPointArgs(image *Image, script proc.Script) []string {
	var args []string
	for _, word := range script.PlainCommand() {
		args = append(args, conf.SplitList(word)...)
	}
	if len(args) == 0 {
		args = image.Cmd
	}
	return slices.Concat(image.Entrypoint, args)
}
