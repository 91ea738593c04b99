import pytest


@pytest.mark.servers
def test_the_spark_example(spark):
    from examples.spark import REQUESTS, SCHEMA, decide

    assert sorted(map(tuple, decide(spark.createDataFrame(REQUESTS, SCHEMA)).collect())) == [
        ("001", "accept", "good_standing"),
        ("002", "reject", "unproven"),
        ("003", "review", "no_salary"),
        ("004", "review", "invalid"),
    ]
