#!/bin/bash
# The step of action.yml, which describes TARBALL, SHA256, RUN, OPTIONS and NAMESPACES.
set -euo pipefail

die() {
    echo "::error::belljar: $*"
    exit 1
}

# The runner does not enforce an input's "required". A whole line of SHA256SUMS will do for the sum.
read -r expected _ <<<"${SHA256,,}" || true
[[ -n $TARBALL ]] || die "the input tarball is empty"
[[ $expected =~ ^[0-9a-f]{64}$ ]] || die "the input sha256 must be 64 hexadecimal digits"
[[ ${NAMESPACES,,} =~ ^(true|false)$ ]] || die "the input namespaces must be true or false"

prefix=$(mktemp -d "$RUNNER_TEMP/belljar.XXXXXX")
archive=$prefix/belljar.tar.gz
case $TARBALL in
https://* | http://*) curl --fail --silent --show-error --location --retry 3 -o "$archive" "$TARBALL" ;;
*) cp -- "$TARBALL" "$archive" ;;
esac || die "cannot get the tarball"

read -r actual _ < <(sha256sum <"$archive")
[[ $actual == "$expected" ]] || die "the tarball's sum is $actual, not $expected"
tar -C "$prefix" --strip-components=1 --no-same-owner -xzf "$archive"
rm "$archive"
"$prefix/bin/belljar" --version || die "this tarball is not for $(uname -sm)"
echo "$prefix/bin" >>"$GITHUB_PATH"

# Ubuntu 24.04 and later keep user namespaces from programs that have no AppArmor profile.
restriction=kernel.apparmor_restrict_unprivileged_userns
if [[ ${NAMESPACES,,} == true && $(sysctl -n "$restriction" 2>/dev/null) == 1 ]]; then
    sudo -n sysctl -w "$restriction=0" ||
        echo "::notice::belljar: this runner does not allow user namespaces, so runs use Landlock"
fi
"$prefix/bin/belljar" doctor || echo "::warning::belljar: this runner has nothing to enforce with"

script=${RUN:-}
[[ $script =~ [^[:space:]] ]] || exit 0
export PATH=$prefix/bin:$PATH
read -r -d '' -a options <<<"${OPTIONS:-}" || true
# All of a script runs inside, as GitHub would run it. Plain words need no shell, and belljar then
# sees which runner they start.
plain='^[[:alnum:]_./-]+( [[:alnum:]_./=:,@+ -]*)?$'
command=(bash --noprofile --norc -eo pipefail -c "$script")
if [[ ${script%$'\n'} =~ $plain ]]; then
    read -r -a words <<<"$script"
    [[ $(type -t -- "${words[0]}") != file ]] || command=("${words[@]}")
fi
exec belljar run --format github "${options[@]}" -- "${command[@]}"
