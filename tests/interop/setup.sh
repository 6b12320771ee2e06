# shellcheck shell=bash
# Source this from the repository's root. It installs the peers under target/interop/, activates
# their Python environment and exports ICEBERG_CLASSPATH. Needs Python 3.11, JDK 17 and Maven.

peers=$PWD/target/interop

[[ -x $peers/venv/bin/pip ]] || python3 -m venv "$peers/venv"
export PATH=$peers/venv/bin:$PATH PIP_DISABLE_PIP_VERSION_CHECK=1
pip install --quiet --requirement tests/interop/requirements.txt

ICEBERG_CLASSPATH=
# Iceberg's jar leaves logging, zstandard, snappy and Hadoop to Spark.
for artifact in \
    "org.apache.iceberg:iceberg-spark-runtime-3.5_2.12:${ICEBERG_VERSION:-1.12.0}" \
    org.slf4j:slf4j-api:2.0.17 \
    org.slf4j:slf4j-nop:2.0.17 \
    com.github.luben:zstd-jni:1.5.7-20 \
    org.xerial.snappy:snappy-java:1.1.10.8 \
    org.apache.hadoop:hadoop-client-api:3.4.2 \
    org.apache.hadoop:hadoop-client-runtime:3.4.2; do
    jar=${artifact#*:}
    jar=$peers/jars/${jar/:/-}.jar
    [[ -f $jar ]] || mvn --batch-mode --quiet dependency:copy \
        -Dartifact="$artifact" -DoutputDirectory="$peers/jars"
    ICEBERG_CLASSPATH+=${ICEBERG_CLASSPATH:+:}$jar
done
export ICEBERG_CLASSPATH
