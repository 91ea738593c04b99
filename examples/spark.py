"""Decide a Spark DataFrame. The policy becomes Spark SQL, so no row passes through Python.

Needs Java 17 and `pip install pyspark`.
"""

from pathlib import Path

from pyspark.sql import DataFrame, SparkSession

import rerx_rules as rx

POLICY = rx.load(Path(__file__).with_name("card_limit.rules"))
SCHEMA = """id STRING, requested INT, salary DOUBLE, missed_payments INT, years_with_us INT,
    employment STRING, salary_verified BOOLEAN"""
REQUESTS = [
    ("001", 2_000, 40_000.0, 0, 5, "employed", True),
    ("002", 15_000, 30_000.0, None, 1, "self-employed", False),
    ("003", 1_000, 0.0, -9, 2, "none", False),
    ("004", 3_000, 52_000.0, 0, 7, "Employed", True),
]


def decide(requests: DataFrame) -> DataFrame:
    requests.createOrReplaceTempView("requests")
    return requests.sparkSession.sql(rx.to_sql(POLICY, dialect="spark", table="requests", keep=["id"]))


if __name__ == "__main__":
    spark = SparkSession.builder.getOrCreate()
    decide(spark.createDataFrame(REQUESTS, SCHEMA)).show()
