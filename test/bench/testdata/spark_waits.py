"""spark_waits.py TASKS SECONDS: sums the numbers of so many tasks, each of which holds 250 MiB and waits."""
import sys
import time

from pyspark import SparkContext

tasks, seconds = map(int, sys.argv[1:])


def slowly(number):
    held = b"x" * (250 << 20)
    time.sleep(seconds)
    del held
    return number


with SparkContext() as context:
    print("sum", context.parallelize(range(tasks), tasks).map(slowly).sum())
