// What the copier's pod runs, under GNU coreutils or busybox alike: `sh -c SCRIPT copier PHASE FROM TO WORK BYTES`.
//
//   check    Finds out what can be known beforehand. FROM is empty where a running server will not share its volume.
//   recheck  The same, for a volume that an earlier try has begun to fill.
//   precopy  Copies beside the running server, so that the stop has only to make up for what changed since.
//   copy     Brings TO up to date, and compares the two.
//
// The kubelet makes the folder of a subPath as root, so a copy by another user takes root's folders as its own, and
// cp then drops their setgid bit. An older GNU cp leaves a new folder the one that it inherits under fsGroup.
import { NOT_EMPTY } from '../../gates/own-volume.js';

export type CopyPhase = 'check' | 'precopy' | 'copy';

export const COPY_SCRIPT = String.raw`set -eu
export LC_ALL=C
phase=$1 from=$2 to=$3 work=$4 size=$5
fail() { echo "$*"; exit 1; }
each() { (cd "$1" && shift && find . -mindepth 1 -path ./lost+found -prune -o "$@"); }
used() { echo $(($(du -sk "$1" 2>/dev/null | cut -f1) * 1024)); }
is_root() { [ "$(id -u)" = 0 ]; }
is_gnu() { cp --version 2>/dev/null | grep -q GNU; }

check_source() {
  need=$(used "$from")
  room=$(($(df -Pk "$to" | awk 'END { print $4 }') * 1024 + $(used "$to")))
  [ "$room" -le "$size" ] || room=$size
  [ "$need" -le "$room" ] || fail "The data takes $need bytes, and the new volume has room for $room."
  if ! is_root; then
    other=$(each "$from" ! -user "$(id -u)" ! \( -type d -user 0 \) -print 2>/dev/null | head -n 1)
    [ -z "$other" ] || fail "Owners cannot be kept: the copy runs as user $(id -u), and $other belongs to another."
    other=$(each "$from" $(printf '! -group %s ' $(id -G)) ! -user 0 -print 2>/dev/null | head -n 1)
    [ -z "$other" ] || fail "Groups cannot be kept: the copy runs in the groups $(id -G), and $other has another."
    each "$from" -type f -exec sh -c 'for file; do [ -r "$file" ] || [ ! -e "$file" ] || echo "$file"; done' sh {} + \
      >"$work/closed" 2>&1 || true
    other=$(grep -v 'No such file' "$work/closed" | head -n 1)
    [ -z "$other" ] || fail "The data cannot be read by user $(id -u): $other"
  fi
  if is_gnu; then return; fi
  sparse=$(each "$from" -type f -size +64k -exec stat -c '%s %b %B %n' {} + 2>/dev/null |
    awk '$1 - $2 * $3 > 65536 { $1 = $2 = $3 = ""; print substr($0, 4); exit }')
  [ -z "$sparse" ] || fail "Holes cannot be kept: $sparse has some, and this image has no GNU cp."
  if command -v getfattr >/dev/null; then
    marked=$(each "$from" -exec getfattr -h -d -m - {} + 2>/dev/null |
      awk '/^# file/ { file = $3 } /=/ && !/^security.selinux/ { print file; exit }')
    [ -z "$marked" ] || fail "Extended attributes cannot be kept: $marked has some, and this image has no GNU cp."
  else
    echo "This image can neither keep extended attributes nor see whether there are any."
  fi
}

copy() {
  set -- cp -a -u
  if is_gnu; then set -- "$@" --preserve=xattr; fi
  if is_root; then "$@" "$from/." "$to/"; else each "$from" -prune -exec sh -c 'exec "$@" "$0"' "$to/" "$@" {} +; fi || return
  each "$from" -type d ! -perm -2000 -print0 | (cd "$to" && xargs -0 -r chmod g-s)
  each "$from" -type d -user 0 -perm -2000 -print0 | (cd "$to" && xargs -0 -r chmod g+s)
}

states() { each "$1" -type f -exec stat -c '%Z|%a %u:%g %h %s %Y|%n' {} + -o -type d -exec stat -c '0|folder|%n' {} +; }

drop_changed() {
  each "$to" ! -type d \( ! -type f -o -links +1 \) -exec rm -f {} +
  states "$from" >"$work/from"
  states "$to" >"$work/to"
  awk -F'|' '{ entry = substr($0, length($1) + 2) } FILENAME == ARGV[1] { changed[entry] = $1; next }
    $3 ~ /^\.\// && (!(entry in changed) || ($1 > 0 && changed[entry] >= $1)) { print substr(entry, length($2) + 2) }' \
    "$work/from" "$work/to" | tr '\n' '\000' | (cd "$to" && xargs -0 -r rm -rf)
}

drop_all() {
  each "$to" -type d -exec chmod u+rwx {} +
  each "$to" -prune -exec rm -rf {} +
}

listing() {
  if is_root || [ -O "$from" ]; then (cd "$1" && stat -c 'owner and mode of %n: %u:%g %a' .); fi
  each "$1" -type f -exec stat -c 'owner, mode, links, size and time of %n: %u:%g %a %h %s %Y' {} + \
    -o -type d -exec stat -c "owner and mode of %n: $(is_root && echo %u:%g) %a" {} + \
    -o -exec stat -c 'owner and type of %N: %u:%g %F %t:%T' {} + || return
  each "$1" -type f -exec "$(command -v cksum || command -v md5sum)" {} + >"$2.sums" || return
  sed 's/^/content: /' "$2.sums"
}

verify() {
  echo "comparing $need bytes" >"$work/stage"
  listing "$from" "$work/from" >"$work/from" & reading=$!
  listing "$to" "$work/to" >"$work/to" || echo "the copy cannot be read" >>"$work/to"
  wait "$reading" || fail "The data cannot be read."
  sort -o "$work/from" "$work/from"
  sort -o "$work/to" "$work/to"
  cmp -s "$work/from" "$work/to"
}

copy_anew() {
  rm -f "$work/stage"
  drop_all
  copy || fail "The copy failed, or could not keep what is named above."
  verify && return
  awk 'FILENAME == ARGV[1] { copied[$0]; next } !($0 in copied) && ++shown <= 5 { print "not kept: " $0 }' "$work/to" "$work/from"
  fail "The copy differs from the data."
}

if [ "$phase" = check ] || [ "$phase" = recheck ]; then
  for program in find awk cp stat du df sort cmp xargs sed tr grep head cut chmod rm; do
    command -v "$program" >/dev/null || fail "This image has no $program, which the copy needs."
  done
  { command -v cksum || command -v md5sum; } >/dev/null || fail "This image has neither cksum nor md5sum."
  [ "$phase" = recheck ] || [ -z "$(each "$to" -print | head -n 1)" ] || { echo "The new volume is not empty."; exit ${NOT_EMPTY}; }
  [ -w "$to" ] || fail "The new volume cannot be written by user $(id -u)."
  [ -z "$from" ] || check_source
  exit
fi

check_source
while sleep 2 >/dev/null 2>&1; do cat "$work/stage" 2>/dev/null || echo "copied $(used "$to") of $need bytes"; done </dev/null &
trap "kill $!" EXIT
if [ "$phase" = precopy ]; then
  copy || true
else
  { drop_changed && copy && verify; } || copy_anew
  echo "copied and compared $need bytes"
fi
sync -f "$to" 2>/dev/null || sync
`;
