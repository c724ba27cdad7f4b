#!/usr/bin/env bash
# Trains one model in a Slurm allocation, with one worker for each task. See docs/deploy.md.
#
#   sbatch --ntasks=8 --cpus-per-task=16 train.sbatch MODEL DATA --target COLUMN [TRAIN FLAGS]
#
# Every node needs `hornbeam` on PATH, and must see the folder that the job is submitted from.
#SBATCH --job-name=hornbeam
#SBATCH --requeue
#SBATCH --no-kill
#SBATCH --open-mode=append
set -euo pipefail

fail() {
  echo "train.sbatch: $*" >&2
  exit 2
}

[[ -n ${SLURM_JOB_ID:-} && $# -ge 2 && $1 != -* && $2 != -* ]] ||
  fail "usage: sbatch [SLURM OPTIONS] train.sbatch MODEL DATA --target COLUMN [TRAIN FLAGS]"
model=$1
shift
[[ -w $(dirname "$model") && ! -d $model ]] || fail "cannot save the model as $model"
[[ ! $model -ef $1 ]] || fail "the model would replace the data, $1"

# A requeued job keeps its id, so it finds its checkpoints here.
run=$PWD/hornbeam-$SLURM_JOB_ID
host=${HORNBEAM_HOST:-$(hostname)}
# Credentials meant for another cluster.
unset HORNBEAM_TLS_CA HORNBEAM_TLS_CERT HORNBEAM_TLS_KEY HORNBEAM_WORKER_TOKEN_FILE

# Other users share the nodes and their network.
make_credentials() (
  umask 077
  mkdir -p "$run"
  openssl rand -hex 32 >"$run/token"
  local kind=DNS
  [[ $host == *[a-zA-Z]* ]] || kind=IP
  openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 3650 \
    -subj /CN=hornbeam -addext "subjectAltName=$kind:$host" \
    -keyout "$run/tls.key" -out "$run/tls.crt" 2>"$run/openssl.log" ||
    fail "$(<"$run/openssl.log")"
)

# Sets `connect` to the flags that reach it.
start_coordinator() {
  local log=$run/coordinator.log port="" coordinator
  : >"$log"
  hornbeam coordinator --listen 0.0.0.0:0 --metrics off --state-dir "$run/state" \
    --token-file "$run/token" --tls-cert "$run/tls.crt" --tls-key "$run/tls.key" 2>>"$log" &
  coordinator=$!
  while [[ -z $port ]]; do
    kill -0 "$coordinator" 2>/dev/null || fail "the coordinator did not start: $(<"$log")"
    sleep 0.1
    port=$(sed -n 's/.* event=listening address=[^ ]*:\([0-9]*\) .*/\1/p' "$log")
  done
  connect=(--coordinator "$host:$port" --token-file "$run/token" --tls-ca "$run/tls.crt")
}

start_workers() {
  local threads=${SLURM_CPUS_PER_TASK:-1} mebibytes=0 most_tasks flags
  if [[ -n ${SLURM_MEM_PER_CPU:-} ]]; then
    mebibytes=$((SLURM_MEM_PER_CPU * threads))
  elif [[ -n ${SLURM_MEM_PER_NODE:-} ]]; then
    # Spelled like 3(x2),1.
    most_tasks=$(tr , '\n' <<<"$SLURM_TASKS_PER_NODE" | cut -d'(' -f1 | sort -n | tail -1)
    mebibytes=$((SLURM_MEM_PER_NODE / most_tasks))
  fi
  flags=(--threads "$threads")
  # A quarter is left for the coordinator, which shares the first node.
  ((mebibytes == 0)) || flags+=(--memory "$((mebibytes * 3 / 4))MiB")
  srun --cpus-per-task="$threads" --no-kill --kill-on-bad-exit=0 --wait=0 --export=ALL \
    hornbeam worker "${connect[@]}" "${flags[@]}" &
  workers=$!
}

# Without cgroups, Slurm loses track of the children of a script that has ended.
stop_processes() {
  jobs -pr | xargs -r kill 2>/dev/null || true
  wait
}

trap stop_processes EXIT
make_credentials
start_coordinator
if [[ ! -s $run/job ]]; then
  hornbeam train "$@" "${connect[@]}" --detach >"$run/job" || {
    status=$?
    stop_processes
    rm -r "$run"
    exit "$status"
  }
fi
start_workers
hornbeam jobs fetch "$(<"$run/job")" -o "$model" "${connect[@]}" &
fetch=$!

wait -n || true
! kill -0 "$fetch" 2>/dev/null || fail "the coordinator or every worker has stopped; see $run"
wait "$fetch"
# This reaches the workers but not this script. Killing srun would end the log with errors.
if scancel --signal=TERM "$SLURM_JOB_ID"; then wait "$workers" || true; fi
stop_processes
rm -r "$run"
