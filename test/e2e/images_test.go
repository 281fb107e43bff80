package e2e

import (
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sys/unix"

	. "github.com/spindle-yarn/spindle/test/harness"
	"github.com/spindle-yarn/spindle/yarn"
)

const runtimePrefix = "YARN_CONTAINER_RUNTIME_"

// imageCluster runs containers as games, and trusts the images under "ours" in its registry.
type imageCluster struct {
	*Cluster
	registry *Registry
	base     v1.Layer
	image    string
	// data may be mounted read-only, and scratch to be written.
	data, scratch string
}

func startImageCluster(t *testing.T, extra Keys) imageCluster {
	NeedsImages(t)
	c := imageCluster{registry: StartRegistry(t), base: ShellLayer(t), data: OpenDir(t), scratch: OpenDir(t)}
	Must(t, os.Chmod(c.scratch, 0o777))
	c.image = c.registry.Push("ours/app:1", v1.Config{Env: []string{"PATH=/bin", "LANG=of the image"}},
		c.base,
		Layer(t, map[string]string{"app/gone": "", "app/kept": "", "old/file": ""}),
		Layer(t, map[string]string{"app/.wh.gone": "", "old/.wh..wh..opq": "", "old/new": ""}))
	Write(t, c.data+"/table", "rows\n")
	c.Cluster = NewCluster(t, Merge(Keys{
		NM + "container-executor.class":                           LinuxContainerExecutor,
		NM + "linux-container-executor.nonsecure-mode.local-user": "games",
		NM + "runtime.linux.allowed-runtimes":                     "default,docker,runc",
	}, extra))
	c.NodeFiles = map[string]string{"container-executor.cfg": "allowed.system.users=games\n[docker]\n" +
		"  module.enabled=true\n  docker.trusted.registries=" + c.registry.Addr + "/ours\n" +
		"  docker.allowed.ro-mounts=" + c.data + "\n  docker.allowed.rw-mounts=" + c.scratch + "\n" +
		"  docker.privileged-containers.enabled=true\n  docker.host-pid-namespace.enabled=true\n"}
	c.StartResourceManager(Spindle())
	c.AddNodes(Spindle(), 1)
	return c
}

// run starts a script in the usual image, with variables such as DOCKER_MOUNTS=/a:/b.
func (c imageCluster) run(script string, variables ...string) *Process {
	flags := []string{"--image", c.image}
	for _, variable := range variables {
		flags = append(flags, "--env", runtimePrefix+variable)
	}
	return c.StartScript(script, flags...)
}

func (c imageCluster) in(t *testing.T) imageCluster {
	c.Cluster = c.In(t)
	return c
}

func TestContainersFromImages(t *testing.T) {
	gpus := NewGPUs(t)
	cluster := startImageCluster(t, gpus.Keys())
	t.Run("the user in the image's root", func(t *testing.T) {
		c := cluster.in(t)
		const script = `id -un; echo $LANG; ls /app /old; ls /usr/share 2>&1; cat /tmp/x 2>&1; echo x >/tmp/x; exit 3`
		for range 2 {
			printed := c.run(script).Expect(3).Stdout()
			Contains(t, printed, "games\nof the image\n/app:\nkept\n\n/old:\nnew\n")
			Contains(t, printed, "/usr/share': No such", "x: No such")
		}
	})
	t.Run("mounts", func(t *testing.T) {
		c := cluster.in(t)
		job := c.run("cat /data/table; echo >/data/more", "DOCKER_MOUNTS="+c.data+":/data:ro")
		Contains(t, job.Expect(2).Output(), "rows\n", "Read-only file system")
		Must(t, os.Symlink("/etc", c.data+"/link"))
		for mount, want := range map[string]string{
			c.data + ":/data:rw":      "not allowed by docker.allowed.rw-mounts under [docker]",
			c.data + "/..:/data:ro":   "not allowed by docker.allowed.ro-mounts",
			c.data + "/link:/data:ro": "which is /etc, is not allowed",
		} {
			Contains(t, c.run("true", "DOCKER_MOUNTS="+mount).Expect(1).Stderr(), want)
		}
	})
	t.Run("a mount below a read-only one", func(t *testing.T) {
		c := cluster.in(t)
		below := c.data + "/below"
		Must(t, os.Mkdir(below, 0o755))
		if errors.Is(unix.MountSetattr(-1, "", 0, &unix.MountAttr{}), unix.ENOSYS) {
			t.Skip("the kernel has no recursive read-only mounts")
		}
		Must(t, unix.Mount("tmpfs", below, "tmpfs", 0, "mode=1777"))
		defer func() { Must(t, unix.Unmount(below, unix.MNT_DETACH)) }()
		job := c.run("echo >/data/below/more", "DOCKER_MOUNTS="+c.data+":/data:ro")
		Contains(t, job.Expect(2).Output(), "Read-only file system")
	})
	t.Run("networks and the read-only root", func(t *testing.T) {
		c := cluster.in(t)
		Contains(t, c.run("true", "DOCKER_CONTAINER_NETWORK=bridge").Expect(1).Stderr(), `"bridge" is not supported`)
		c.failsWith("wc -l </proc/net/dev >&2; exit 1", InImage("docker", c.image, "CONTAINER_NETWORK=none"), "\n3\n")
		c.failsWith("echo >/tmp/x && cat /proc/mounts >&2; exit 1", InImage("runc", c.image), " / overlay ro,")
	})
	t.Run("signals, entry points and missing images", func(t *testing.T) {
		c := cluster.in(t)
		c.failsWith("kill \\$JVM_PID; sleep 600", InImage("docker", c.image), "exitCode: 143")
		c.failsWith("trap '' TERM; sleep 600 & exit 4", InImage("docker", c.image), "exitCode: 4")
		entry := c.registry.Push("entry", v1.Config{Entrypoint: []string{"/bin/sh", "-c"}, WorkingDir: "/bin"}, c.base)
		c.failsWith("ls dd >&2; exit 7", InImage("docker", entry, "RUN_OVERRIDE_DISABLE=true"), "exitCode: 7", "dd\n")
		c.failsWith("true", InImage("docker", c.image+"0"), "cannot pull the image "+c.image+"0", "MANIFEST_UNKNOWN")
	})
	t.Run("a GPU", func(t *testing.T) {
		c := cluster.in(t)
		job := c.StartScript("ls /dev/nvidia*; "+probeGPUs(), "--image", c.image, "--gpus", "1")
		Equal(t, job.Expect(0).Stdout(), "/dev/nvidia0\ntold=GPU-0 opens=/dev/full.\n")
	})
	cluster.AwaitNoContainers()
	Equal(t, len(MountsUnder(cluster.Dir)), 0)
}

// failsWith runs a command as a master, and looks for texts in the diagnostics.
func (c imageCluster) failsWith(command string, env map[string]string, want ...string) {
	c.T.Helper()
	id := c.SubmitMaster(command, func(s *yarn.Submission) { s.Master.Env = env })
	Contains(c.T, c.AwaitEnd(id).Diagnostics, want...)
}

func TestAnImageIsAReasonAndOutlastsItsNodeAndItsTag(t *testing.T) {
	c := startImageCluster(t, Keys{NM + "localizer.cache.target-size-mb": "0"})
	open := make(chan struct{})
	holdLayers := func(_ http.ResponseWriter, r *http.Request) bool {
		if digest, _ := c.base.Digest(); strings.HasSuffix(r.URL.Path, digest.String()) {
			select {
			case <-open:
			case <-r.Context().Done():
			}
		}
		return false
	}
	c.registry.Intercept.Store(&holdLayers)
	// The second task has room only once the first has ended.
	const script = `ls /app; until [ -e /data/open ]; do sleep 0.05; done`
	job := c.StartScript(script, "-n", "2", "--memory", "5g", "--image", c.image,
		"--env", runtimePrefix+"DOCKER_MOUNTS="+c.data+":/data:ro")
	job.Await("to pull the image "+c.image+": 2 of 3 layers are here", 1)
	close(open)
	job.Await("kept\n", 1)

	c.registry.Push("ours/app:1", v1.Config{}, c.base, Layer(t, map[string]string{"app/moved": ""}))
	c.RestartNode(1, nil)
	Write(t, c.data+"/open", "")
	Equal(t, strings.Count(job.Expect(0).Stdout(), "kept\n"), 2)
	Equal(t, c.run("ls /app").Expect(0).Stdout(), "moved\n")
	c.AwaitNoContainers()
	layers := c.NodeDir(1) + "/local*/filecache/*/layer"
	Eventually(t, "the layers to be evicted", func() bool { return len(Glob(layers)) == 0 })
	Equal(t, len(MountsUnder(c.Dir)), 0)
}

func TestRunNeedsNeitherAClusterNorRootForAnImage(t *testing.T) {
	NeedsImages(t)
	nobody := &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	probe := exec.Command("unshare", "--user", "--map-root-user", "--mount", "true")
	probe.SysProcAttr = nobody
	if err := probe.Run(); err != nil {
		t.Skip("the kernel gives ordinary users no namespaces")
	}
	image := StartRegistry(t).Push("app", v1.Config{}, ShellLayer(t),
		Layer(t, map[string]string{"old/file": ""}), Layer(t, map[string]string{"old/.wh..wh..opq": "", "old/new": ""}))
	programs, tmpDir := OpenDir(t), OpenDir(t)
	Must(t, os.Chmod(tmpDir, 0o777))
	runc, err := exec.LookPath("runc")
	Must(t, err)
	WriteScript(t, programs+"/runc", Read(t, runc))
	job := Prepare(t, []string{"TMPDIR=" + tmpDir, "HOME=" + tmpDir, "PATH=" + programs + ":/usr/bin:/bin"},
		WriteScript(t, programs+"/spindle", Read(t, Binary())),
		"run", "--image", image, "--", "sh", "-c", "id -un; ls /old")
	job.Cmd.SysProcAttr.Credential = nobody.Credential
	job.Cmd.Dir = programs
	Equal(t, job.Start().Expect(0).Stdout(), "nobody\nnew\n")
	LeftNothingIn(t, tmpDir)
}
