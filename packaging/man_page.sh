#!/bin/sh
# man_page.sh SOURCE: prints the man page for a Markdown file of man/.
#
# The file's first line, "# name(section): summary", becomes the NAME section, and the text before
# the next heading becomes DESCRIPTION.
set -eu

source=${1:?usage: man_page.sh man/NAME.SECTION.md}
page=$(basename "$source" .md)
changelog=$(dirname "$0")/debian/changelog
version=$(sed -n '1s/.*(\(.*\)).*/\1/p' "$changelog")
released=$(sed -n '/^ -- /{s/.*>  //p;q}' "$changelog")

markdown=$(sed -E '
    1s/^# (.*)\([1-8]\): (.*)/# NAME\n\n\1 - \2\n\n# DESCRIPTION/
    s/^## (.*)/# \U\1/' "$source")
roff=$(printf '%s\n' "$markdown" |
    lowdown -Tman --out-no-smarty --nroff-nolinks --parse-no-metadata --parse-no-intraemph \
        --parse-no-super)

# The first line tells man that the page has tables.
printf '%s\n' "'\\\" t -*- coding: utf-8 -*-"
title=$(echo "${page%.*}" | tr '[:lower:]' '[:upper:]')
echo ".TH $title ${page##*.} $(date -u -d "$released" +%F) \"belljar $version\""
printf '%s\n' '.nr HY 0' .nh '.ad l'
# A table's spare width goes to the columns after the first. A terminal has no font for code, so
# that is bold. An escaped hyphen is one that can be pasted.
printf '%s\n' "$roff" | sed -E '
    /^\.S[HS]$/{N;s/\n/ /}
    /^tab\(.\) expand allbox;$/{s/ expand//;N;N;s/ l(b?)/ l\1x/g}
    /^\.TE$/a .sp
    s/\\f(\(C[RBI]|\[C[RBI]*\]|C)/\\fB/g
    /^\./!s/(\\)?-/\\-/g'
