import java.nio.ByteBuffer;
import java.nio.file.*;
import java.util.*;
import org.apache.hadoop.yarn.api.protocolrecords.*;
import org.apache.hadoop.yarn.api.records.*;
import org.apache.hadoop.yarn.exceptions.*;

/** The Fair Scheduler with no allocation file, on one node, with an increment of 500 MB. */
public class FairCases extends Cases {
  public void sizesRoundUpToTheIncrement() throws Exception {
    ApplicationSubmissionContext app = app(null);
    app.setQueue("etl");
    Master master = unmanaged(app).registered();
    same(master.registration.getQueue() + master.registration.getSchedulerResourceTypes(), "root.etl[MEMORY, CPU]");
    for (int[] size : new int[][] {{1, 500}, {501, 1000}, {1500, 1500}}) {
      same(master.get(1, master.ask(size[0], 1)).get(0).getResource().getMemorySize(), size[1]);
    }
  }
}
