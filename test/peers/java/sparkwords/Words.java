import java.util.Arrays;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/** Words IN OUT counts the words in a folder, and writes them in order. */
public class Words {
  public static void main(String[] args) {
    try (JavaSparkContext spark = new JavaSparkContext(new SparkConf())) {
      spark.textFile(args[0])
          .flatMap(line -> Arrays.asList(line.split(" ")).iterator())
          .mapToPair(word -> new Tuple2<>(word, 1))
          .reduceByKey(Integer::sum, 1)
          .sortByKey()
          .map(count -> count._1() + "\t" + count._2())
          .saveAsTextFile(args[1]);
    }
  }
}
