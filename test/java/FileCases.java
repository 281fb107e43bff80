import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.exceptions.*;

/** Localization from file://. */
public class FileCases extends Cases {
  private LocalResource resource(String name, LocalResourceType type) throws Exception {
    Path file = dir.resolve(name);
    return LocalResource.newInstance(URL.fromURI(file.toUri()), type, LocalResourceVisibility.APPLICATION, Files.size(file), file.toFile().lastModified());
  }

  private ContainerStatus runWith(String script, Map<String, LocalResource> resources) throws Exception {
    ContainerLaunchContext launch = script("set -e\n" + script);
    launch.setLocalResources(resources);
    return master().run(launch);
  }

  public void filesAndArchives() throws Exception {
    String pack = "mkdir in; printf 'echo -n ran' >in/tool; jar -cfM a.zip in; cp a.zip a.jar; ln -s tool in/soft; ln in/tool in/hard;"
        + "tar -cf a.tar in; tar -czf a.tgz in; cp a.tgz a.tar.gz; cp a.tgz 'a b%.tgz'";
    same(new ProcessBuilder("bash", "-ec", pack).directory(dir.toFile()).start().waitFor(), 0);
    Map<String, LocalResource> resources = new HashMap<>();
    for (String kind : List.of("zip", "jar", "tar", "tgz", "tar.gz")) resources.put("lib/" + kind, resource("a." + kind, LocalResourceType.ARCHIVE));
    resources.put(".not unpacked", resource("a b%.tgz", LocalResourceType.FILE));
    ContainerStatus status = runWith("for a in lib/*; do $a/in/tool; done >$DIR/out; lib/tar/in/hard >>$DIR/out; readlink lib/tgz/in/soft >>$DIR/out;"
        + "cmp '.not unpacked' $DIR/a.tgz; touch lib/zip/in/new", resources);
    same(status.getExitStatus() + status.getDiagnostics(), 0);
    same(awaitFile("out"), "ran".repeat(6) + "tool\n");
  }

  public void oneFileUnderTwoKeys() throws Exception {
    if (onHadoop) return;
    Files.writeString(dir.resolve("data"), "x");
    LocalResource data = resource("data", LocalResourceType.FILE);
    same(runWith("cmp one two", Map.of("one", data, "two", data)).getExitStatus(), 0);
  }

  public void sourceChangedOrMissing() throws Exception {
    Path data = Files.writeString(dir.resolve("data"), "x");
    LocalResource stale = resource("data", LocalResourceType.FILE);
    stale.setTimestamp(86_400_000L * 366);
    ContainerStatus status = runWith("touch $DIR/ran", Map.of("data", stale));
    same(status.getExitStatus(), -1000);
    has(status.getDiagnostics(), data.toString(), "changed on src filesystem", "1971-01-0");
    Files.delete(data);
    status = runWith("touch $DIR/ran", Map.of("data", stale));
    same(status.getExitStatus(), -1000);
    has(status.getDiagnostics(), data.toString(), "does not exist");
    holds(!Files.exists(dir.resolve("ran")), "the command ran");
  }
}
