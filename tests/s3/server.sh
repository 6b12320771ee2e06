# shellcheck shell=bash
# Source this from the repository's root. It runs SeaweedFS on loopback until the shell exits, and
# exports the addresses of its S3 and its REST catalog. It takes `weed` from PATH, or else installs
# it under target/ with micromamba.

PATH=$PWD/target/seaweedfs/bin:$PATH
command -v weed >/dev/null ||
    micromamba create --yes --quiet --prefix "$PWD/target/seaweedfs" --channel conda-forge seaweedfs

# Nothing of the user's own AWS set-up may reach the tests.
unset "${!AWS_@}"
scratch=$(mktemp -d)
read -r -a ports < <(python3 -c '
import socket
print(*(s.getsockname()[1] for s in [socket.create_server(("127.0.0.1", 0)) for _ in range(9)]))')
cat >"$scratch/s3.json" <<'JSON'
{"identities": [{"name": "test", "actions": ["Admin", "Read", "Write", "List"],
                 "credentials": [{"accessKey": "test-key", "secretKey": "test-secret"}]},
                {"name": "no-list", "actions": ["Read", "Write"],
                 "credentials": [{"accessKey": "no-list", "secretKey": "test-secret"}]}]}
JSON
weed server -dir="$scratch" -ip=127.0.0.1 -master.telemetry=false -master.peers=none \
    -master.port="${ports[0]}" -master.port.grpc="${ports[1]}" -master.volumeSizeLimitMB=64 \
    -volume.port="${ports[2]}" -volume.port.grpc="${ports[3]}" -volume.max=64 \
    -filer.port="${ports[4]}" -filer.port.grpc="${ports[5]}" -filer.localSocket="$scratch/filer.sock" \
    -s3 -s3.port="${ports[6]}" -s3.port.grpc="${ports[7]}" -s3.localSocket="$scratch/s3.sock" \
    -s3.port.iceberg="${ports[8]}" -s3.config="$scratch/s3.json" >"$scratch/log" 2>&1 &
server=$!
trap 'kill -KILL $server; wait $server 2>/dev/null || true; rm -rf "$scratch"' EXIT

export S3_TEST_ENDPOINT=http://127.0.0.1:${ports[6]} S3_TEST_CATALOG=http://127.0.0.1:${ports[8]}
master=127.0.0.1:${ports[0]}.${ports[1]}
put() {
    curl --silent --fail --noproxy '*' --max-time 10 --output /dev/null --request PUT --data '' \
        --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' \
        --aws-sigv4 aws:amz:us-east-1:s3 --user test-key:test-secret "$S3_TEST_ENDPOINT/$1"
}
deadline=$((SECONDS + 120))
for bucket in warehouse other; do
    until put $bucket; do
        ((SECONDS < deadline)) || { tail -n 30 "$scratch/log"; exit 1; }
        sleep 0.5
    done
done
