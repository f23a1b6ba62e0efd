#!/bin/sh
# Builds the release archives and their checksums. It needs only Go, tar and zip.
#
#   scripts/release.sh v1.0.0                  # every platform, into dist/
#   scripts/release.sh v1.0.0 linux/amd64      # only these; DIST=directory puts them elsewhere
set -eu

case ${1:-} in
'' | *[!0-9A-Za-z.+-]* | -*)
	echo "usage: $0 VERSION [OS/ARCH...], with a version such as v1.0.0" >&2
	exit 2
	;;
esac
version=$1
shift
[ $# -gt 0 ] || set -- linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
dist=$(cd "$DIST" && pwd)
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT

for platform; do
	os=${platform%/*} arch=${platform#*/}
	name=throng_${version}_${os}_$arch
	mkdir "$staging/$name"
	cd "$root"
	CGO_ENABLED=0 GOOS=$os GOARCH=$arch go build -trimpath -ldflags "-s -w -X main.releaseVersion=$version" -o "$staging/$name/" ./cmd/throng
	cp -R LICENSE docs deploy "$staging/$name/"
	find . -maxdepth 1 \( -name '*.md' -o -name 'NOTICE*' \) -exec cp {} "$staging/$name/" \;
	cd "$staging"
	if [ "$os" = windows ]; then
		archive=$name.zip
		zip -qr "$archive" "$name"
	else
		archive=$name.tar.gz
		tar -czf "$archive" "$name"
	fi
	mv "$archive" "$dist/"
	echo "$dist/$archive"
done

cd "$dist"
if command -v sha256sum >/dev/null; then
	sha256sum throng_"$version"_* >SHA256SUMS
else
	shasum -a 256 throng_"$version"_* >SHA256SUMS
fi
