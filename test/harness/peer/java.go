//go:build peers

package peer

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spindle-yarn/spindle/test/harness"
)

// Compile compiles a folder of test/peers/java with the jars of a peer, and returns the folder of the classes.
// They are kept in the cache until a source or the name of a jar changes.
func Compile(t testing.TB, folder string, jarPatterns ...string) (classes string) {
	t.Helper()
	sources := harness.Glob(harness.SourcePath(filepath.Join("test/peers/java", folder, "*.java")))
	inputs := sha256.New()
	for _, source := range sources {
		fmt.Fprintln(inputs, harness.Read(t, source))
	}
	for _, pattern := range jarPatterns {
		fmt.Fprintln(inputs, harness.Glob(pattern))
	}
	classes, err := harness.Cached(fmt.Sprintf("classes/%.8x", inputs.Sum(nil)), func(dir string) error {
		flags := []string{"-nowarn", "-proc:none", "--release", "17", "-cp", strings.Join(jarPatterns, ":"), "-d", dir}
		if output, err := exec.Command("javac", append(flags, sources...)...).CombinedOutput(); err != nil {
			return fmt.Errorf("javac: %w\n%s", err, output)
		}
		return nil
	})
	harness.Must(t, err)
	return classes
}

// SparkClassPath has the classes of test/peers/java/spark, and the jars of the peer "spark" or "spark3".
func SparkClassPath(t testing.TB, spark string) string {
	jars := Path(spark + "/jars/*")
	return Compile(t, "spark", jars) + ":" + jars
}

// PrepareJava makes a process that runs a class of test/peers/java, or a command of Hadoop's, with Hadoop's jars.
func PrepareJava(t testing.TB, confDir string, args ...string) *harness.Process {
	classes := Compile(t, ".", Path("hadoop/share/hadoop/common/lib/*"), Path("hadoop/share/hadoop/mapreduce/*"))
	if more := os.Getenv("HADOOP_CLASSPATH"); more != "" {
		classes += ":" + more
	}
	env := []string{"HADOOP_CONF_DIR=" + confDir, "HADOOP_CLASSPATH=" + classes, "SPINDLE=" + harness.Binary()}
	return Hadoop().Prepare(t, env, args...)
}

// TezJVM is the options of Tez's clients, ApplicationMasters and tasks.
func TezJVM() string {
	options := QuickJVM + " -Xmx400m"
	for _, name := range []string{"lang", "net", "nio", "util", "util.concurrent.atomic"} {
		options += " --add-opens=java.base/java." + name + "=ALL-UNNAMED"
	}
	return options
}
