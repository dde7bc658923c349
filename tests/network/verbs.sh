#!/bin/bash
# Runs inside the machine that scripts/test-verbs boots: makes two software RoCE cards, and runs
# jobs on hosts that are all this machine.
# Usage: verbs.sh UNPACKED_PACKAGES BUILD_FOLDER all|brief PATTERN LIBFABRIC_FOLDER
set -euo pipefail
packages=$1 build=$2 selection=$3 pattern=$4
if (($$ != 1)); then
  echo "$0 changes the machine that it runs on; use scripts/test-verbs" >&2
  exit 2
fi
trap '"$packages/bin/busybox" poweroff -f' EXIT
export PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR=/run TUTTI_TUNING_PROFILE=none
export TUTTI_NAMES_FOLDER=/run/names TUTTI_FAULT_SECONDS=60 CHILD=$build/tests/jobs/jobs_child
[[ -z ${5-} ]] || export LD_LIBRARY_PATH=$5
scenes=$build/tests/network/network_scenes

addresses=(192.0.2.1 198.51.100.1)

add_cards() {
  ip link add eth0 type veth peer name eth1
  for card in 0 1; do
    ip address add "${addresses[card]}/24" dev eth$card
    ip link set eth$card up
    rdma link add rxe$card type rxe netdev eth$card
  done
}

# Until then each card reaches only itself, as the kernel routes between its own addresses by loopback.
connect_cards() {
  ip rule add preference 20 table local
  ip rule delete preference 0
  for card in 0 1; do
    echo 1 >/proc/sys/net/ipv4/conf/eth$card/accept_local
    ip route add default dev eth$card table 10$card
    local rule=(from "${addresses[card]}" to "${addresses[1 - card]}" table "10$card")
    ip rule add preference 10 "${rule[@]}" iif lo
    # This is how the kernel checks a request to connect.
    ip rule add preference 10 "${rule[@]}" oif eth$card
  done
}

# Usage: check NAME EXPECTED LAUNCHER_ARGUMENT...
# The job has to end well, and its output, on one line, to match the regular expression EXPECTED.
check() {
  [[ $1 =~ $pattern ]] || return 0
  local start=$SECONDS
  rm -rf /run/work && mkdir /run/work && cd /run/work
  if timeout 600 "$build/bin/mpiexec" --launcher fork "${@:3}" >/run/output 2>&1 </dev/null &&
    [[ $(sort /run/output | tr '\n' ' ') =~ $2 ]]; then
    echo "passed: $1 ($((SECONDS - start)) s)"
  else
    cat /run/output
    echo "FAILED: $1"
    failures=$((failures + 1))
  fi
}

# Usage: check_program FOLDER NAME [ARGUMENT...]     Ranks 0 and 2 share a host.
check_program() {
  check "$1.$2" '' --provider verbs --host a,b --map-by node -n 3 "$build/tests/$1/$1_$2" "${@:3}"
}

ln -s /proc/self/fd /dev/fd
mkdir /dev/shm
ip link set lo up
add_cards
ulimit -l unlimited
failures=0

verbs='verbs;ofi_rxm on rxe'
two_and_one=(--verbose --host 'a:2,b:1')
on_first="host a uses ${verbs}0 .2 ranks. .*host b uses ${verbs}0 "
[[ $selection == brief ]] || check cards_apart "$on_first" "${two_and_one[@]}" "$scenes" guest
connect_cards
check default "host a uses ${verbs}0 .1 rank., rxe1 .1 rank. .*host b uses ${verbs}0 " \
  "${two_and_one[@]}" "$scenes" first_send footprint read_only shared_buffers untouched_target
# A rank without the provider takes all others with it.
check fallback '^(libfabric=1 handlers=0 ){2}tutti: warning: [^:]*TCP[^:]*host b: [^:]*$' \
  --host a,b -n 1 "$scenes" guest : -n 1 -env FI_PROVIDER ^verbs "$scenes" guest
# Of its cases, the two that are left out move too much for an emulated card.
check_program rma operations derived_types_at_both_ends the_forms_with_requests \
  atomics_of_every_width_and_alignment operations_on_one_element \
  compare_and_swap_has_one_winner pairs_keep_their_padding buffers_may_be_longer_than_their_data

if [[ $selection == all ]]; then
  check named_card "${on_first//0/1}" "${two_and_one[@]}" --interface rxe1 "$scenes" turns
  check tcp_by_interface '^(libfabric=. handlers=0 )*$' --host a,b --interface lo "$scenes" guest
  check no_cache '' --host a,b -genv FI_MR_CACHE_MAX_COUNT 0 "$scenes" read_only shared_buffers
  check sent_while_computing '' --host a,b "$scenes" sent
  check_program rma synchronisation
  check_program rma windows
  check_program rma threads --threads=multiple
  check_program jobs ports
  check_program jobs spawning parents_and_children_work_together
  for program in send_modes matching completion lifetimes datatype_transfers partitioned \
    rooted_collectives symmetric_collectives reducing_collectives; do
    check_program mpi $program
  done
fi
if ((failures == 0)); then echo 'All passed on verbs'; fi
