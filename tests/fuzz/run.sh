#!/usr/bin/env bash
# run.sh BUILD TARGET [LIBFUZZER OPTIONS] runs one target from its seeds, and keeps its corpus, log and findings in BUILD.
set -euo pipefail
cd "$1"
target=$2
shift 2

declare -A max_bytes=([text]=4096 [dat]=24576 [proto]=4096 [json]=4096 [sql]=1024 [http]=2048)
export FENCELINE_FUZZ_TRACE=seeds/trace UBSAN_OPTIONS=print_stacktrace=1
export ASAN_OPTIONS=quarantine_size_mb=8:malloc_context_size=8
mkdir -p "corpus/$target" findings
[[ $(ls "seeds/$target") ]] || { echo "fuzz $target: no seeds" >&2; exit 1; }

# With this many counters, the entropic schedule takes a third of the time.
if "tests/fuzz/fuzz_$target" "corpus/$target" "seeds/$target" -dict="seeds/$target.dict" -max_len="${max_bytes[$target]}" \
    -entropic=0 -timeout=60 -malloc_limit_mb=512 -artifact_prefix="findings/$target-" "$@" >"$target.log" 2>&1; then
    echo "fuzz $target: $(grep DONE "$target.log")"
else
    grep -v '^#[0-9]' "$target.log" | tail -n 100 >&2
    echo "fuzz $target failed; see $PWD/$target.log" >&2
    exit 1
fi
