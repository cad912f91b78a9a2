#!/bin/sh
# Bacula's director runs this before the job: see bacula-dir.conf, and docs/guides/other-backup-software.md.
# If the tape in the drive may be overwritten, it records the start and purges the tape. Otherwise it exits with an
# error, and Bacula stops the job.
set -eu
PATH=$PATH:/usr/sbin:/opt/hanoi-rotation/.venv/bin
export HANOI_ROTATION_CONFIG="$1"
job=$2 storage=$3 pool=$4

# Stop the job. The day is only recorded as missed if its backup is due by now, so an error from `record` is ignored.
stop() {
    echo "$1"
    hanoi-rotation record missed --note "$1" 2>/dev/null || true
    exit 3
}

# Bacula remembers the last label that it read. After `unmount`, it reads the label from the tape again.
reply=$(echo "unmount storage=\"$storage\"" | bconsole) || stop "bconsole failed, so nothing was written. Check that this user can run it."
echo "$reply" | grep -Eq '^(3002|3901) .* unmounted' || {
    echo "$reply"
    stop "The drive is in use or cannot be reached, so nothing was written. Run the job again when it is free."
}
# The reply has "already" if the device was closed: after an empty drive, or with `Always Open = no`.
label=$(echo "mount storage=\"$storage\"" | bconsole | sed -En 's/^3001 .* is (already )?mounted with Volume "(.*)"$/\2/p')
[ -n "$label" ] || echo "The drive is empty, or Bacula has not labelled the tape in it."

code=0
hanoi-rotation today --loaded "${label:-(no label)}" || code=$?
case $code in
0) ;;
3) stop "The tape in the drive was refused, so nothing was written." ;;
*) exit "$code" ;;  # 1: no backup is due. 2: an error.
esac

# Purging a tape that the job cannot use would only remove its backup from the catalog.
echo "list volumes pool=\"$pool\"" | bconsole | tr -d ' ' | grep -F "|$label|" | grep -Eq '\|(Append|Used|Full|Error|Purged|Recycle)\|' ||
    stop "Bacula cannot write $label, so nothing was written. Check its pool and its status with: list volumes pool=$pool"

hanoi-rotation record started "$label" --note "Bacula job $job"
echo "purge volume=\"$label\" yes" | bconsole >/dev/null
