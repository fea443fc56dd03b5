# shellcheck shell=dash disable=SC2154,SC2034,SC2086,SC2317,SC2329
# ---- Background processes of the job's bash, whose failures `set -e` and a bare `wait` both miss. ----

# muster_started LINE work|helper: after each `&`. The list has PID:LINE:KIND:SUBSHELL.
# shellcheck disable=SC3028 # only bash counts its subshells
muster_started() {
  muster_background="$muster_background $!:$1:$2:${BASH_SUBSHELL-0}"
  wait() { muster_wait "$@"; }
  kill() { muster_kill "$@"; }
  pkill() { muster_has_killed=yes && command pkill "$@"; }
  killall() { muster_has_killed=yes && command killall "$@"; }
}

# muster_forget PID...: the job's bash has taken their status, or has ended them itself.
muster_forget() {
  local entry kept=''
  for entry in $muster_background; do muster_is_in "${entry%%:*}" "$*" || kept="$kept $entry"; done
  muster_background=$kept
}

# muster_collect ENTRY: waits for it. Something has ended a process on purpose if it dies of HUP, INT, PIPE or TERM.
muster_collect() {
  local status=0 line="${1#*:}"
  # shellcheck disable=SC3028
  [ "${1##*:}" = "${BASH_SUBSHELL-0}" ] || return 0
  command wait "${1%%:*}" || status=$?
  if muster_read_stat "${1%%:*}"; then return "$status"; fi # a trap has ended the wait
  muster_forget "${1%%:*}"
  case $status in 0 | 129 | 130 | 141 | 143) return 0 ;; esac
  [ "$status" != 137 ] || [ -z "${muster_has_killed-}" ] || return 0
  echo "muster: the background process of line ${line%%:*} ended with status $status" >&2
  return "$status"
}

muster_wait() {
  local entry status=0
  if [ $# = 0 ]; then
    for entry in $muster_background; do muster_collect "$entry" || return; done
  fi
  command wait "$@" || status=$?
  for entry in $muster_background; do
    case " $* " in *" ${entry%%:*} "* | *" "[-%]*) muster_read_stat "${entry%%:*}" || muster_forget "${entry%%:*}" ;; esac
  done
  return "$status"
}

muster_kill() {
  case ${1-} in -0 | -l | -[Uu][Ss][Rr]* | -SIGUSR*) ;; *) muster_has_killed=yes && muster_forget "$@" ;; esac
  command kill "$@"
}

muster_cpu_ticks() {
  local pid sum=0
  for pid in $(muster_with_descendants "$1"); do
    if muster_read_stat "$pid"; then sum=$((sum + muster_ticks)); fi
  done
  echo "$sum"
}

# muster_await_work PID LINE: a helper, such as a monitor or a server, never ends. So it is waited for only while it
# uses a fifth of a core, measured over five seconds.
muster_await_work() {
  local before said=''
  while before=$(muster_cpu_ticks "$1") && ! muster_await "$1" 5; do
    if [ $(($(muster_cpu_ticks "$1") - before)) -lt 100 ]; then
      muster_read_stat "$1" || return 0
      echo "muster: the background process of line $2 is idle, and ends with the task" >&2
      return 1
    fi
    [ -n "$said" ] || echo "muster: waiting for the background process of line $2, which is still at work" >&2
    said=yes
  done
}

muster_settle_background() {
  local entry line
  for entry in $muster_background; do
    line=${entry#*:}
    case $entry in
      *:helper:*) muster_await_work "${entry%%:*}" "${line%%:*}" || { muster_forget "${entry%%:*}" && continue; } ;;
    esac
    muster_collect "$entry" || exit
  done
}
