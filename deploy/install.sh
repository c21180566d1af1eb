#!/usr/bin/env bash
# Installs or upgrades Passerby as a service on Debian 12+ or 64-bit Raspberry Pi OS.
# Safe to run again: settings, secrets and recordings are kept.
#
#   sudo deploy/install.sh            enables passerby.service
#   sudo deploy/install.sh door yard  enables passerby@door and passerby@yard
#
# With DESTDIR set, it makes a trial installation under that folder and changes nothing else.
set -euo pipefail

source_dir=$(cd "$(dirname "$0")/.." && pwd)
root=${DESTDIR:-}
venv=$root/opt/passerby
settings=$root/etc/passerby

fail() {
    echo "install.sh: $1" >&2
    exit 2
}

for name in "$@"; do
    [[ $name =~ ^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$ ]] || fail "'$name': use letters, digits, - and _"
done
[[ $(getconf LONG_BIT) == 64 ]] || fail "a 64-bit system is needed"
umask 022

if [[ -z $root ]]; then
    [[ $EUID == 0 ]] || fail "run this as root"
    packages=(python3-venv)
    if grep -qs "Raspberry Pi" /proc/device-tree/model; then
        packages+=(python3-picamera2)
    fi
    apt-get update -qq
    apt-get install -y -qq --no-install-recommends "${packages[@]}"
    id passerby &>/dev/null ||
        useradd --system --user-group --home-dir /nonexistent --shell /usr/sbin/nologin passerby
fi

# picamera2 comes from apt, so the environment must see the system's packages.
"${PYTHON:-/usr/bin/python3}" -m venv --system-site-packages "$venv"
# Building a copy keeps root's files out of the checkout, and a stale build out of the wheel.
build_dir=$(mktemp -d)
trap 'rm -rf "$build_dir"' EXIT
cp -r "$source_dir"/{agent,cli,export,host,models,pyproject.toml,README.md,LICENSE,NOTICE} "$build_dir"
"$venv/bin/python" -m pip install --quiet "$build_dir"
if [[ -d /usr/lib/python3/dist-packages/picamera2 ]]; then
    # Debian 12 built its simplejpeg, which picamera2 imports, for NumPy 1.
    "$venv/bin/python" -m pip install --quiet --ignore-installed --no-deps simplejpeg
fi

install -d -m 0700 "$settings" "$settings/secrets"
install -D -m 0644 -t "$root/etc/systemd/system" "$source_dir"/systemd/*.service
units=()
for name in "${@:-passerby}"; do
    [[ -e $settings/$name.toml ]] || install -m 0600 "$source_dir/deploy/passerby.toml" "$settings/$name.toml"
    units+=("passerby${1:+@$name}.service")
done

if [[ -z $root ]]; then
    ln -sf "$venv/bin/passerby" /usr/local/bin/passerby
    systemctl enable --quiet "${units[@]}"
    if [[ -d /run/systemd/system ]]; then
        systemctl daemon-reload
        systemctl try-restart passerby.service 'passerby@*.service'
    fi
fi
echo "Installed. Edit the settings in $settings, then: sudo systemctl start ${units[*]}"
