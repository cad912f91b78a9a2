#!/bin/bash
# GNU tar onto a tape. The label is on the tape itself, so no barcode or changer is needed.
#
#     backup-to-tape.sh --label A     # once for each tape, archives included; this erases the tape
#     backup-to-tape.sh /srv /etc     # every night
#
# To restore, in an empty directory: tar --extract --acls --xattrs --xattrs-include='*' --file /dev/st0
set -eu
export TAPE="${TAPE:-/dev/st0}"  # a device that rewinds

# A tape only counts as blank if it can be read and has no data. Any read error stops the script.
bytes=$(set -o pipefail; dd if="$TAPE" bs=1M count=1 status=none | wc -c) || {
    echo "The tape in $TAPE cannot be read, so nothing was written. Check the tape and the drive." >&2
    echo "Some drives report this for a brand-new tape. If you are sure that it is new: mt -f $TAPE weof" >&2
    exit 3
}
label=
[ "$bytes" -eq 0 ] || label=$(tar --test-label --quoting-style=literal) || {
    echo "The label of the tape in $TAPE cannot be read, so nothing was written." >&2
    exit 3
}

case $1 in
--label)
    [ "$bytes" -eq 0 ] || { echo "This tape has data${label:+, and is $label}. To reuse it, erase it first: mt -f $TAPE weof" >&2; exit 2; }
    exec tar --create --label "$2" --files-from /dev/null
    ;;
--write)  # started by `run`, below
    shift
    # tar exits with 1 if a file changed while it was read.
    tar --create --label "$HANOI_ROTATION_LABEL" --acls --xattrs --directory / -- "$@" || [ $? -eq 1 ]
    exec tar --list >/dev/null  # the tape can be read to its end
    ;;
*)
    checks=() paths=()
    for source in "$@"; do
        checks+=(--source "$source")
        paths+=("$(realpath -m --relative-to=/ -- "$source")")  # a link is followed
    done
    exec hanoi-rotation run --loaded "${label:-(no label)}" "${checks[@]}" -- "$BASH" "$0" --write "${paths[@]}"
    ;;
esac
