# shellcheck shell=bash
# Installs what is missing, and says so. The other scripts source this from the project's root.

say() { echo "smoor: $*" >&2; }

fail() {
    say "$*"
    exit 1
}

need_packages() {
    command -v dpkg-query >/dev/null || {
        say "This is not Debian or Ubuntu. Going on, in the hope that you have your system's $*."
        return
    }
    local package missing=() as_root=()
    for package in "$@"; do
        [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    say "Installing system packages: ${missing[*]}"
    if ((EUID != 0)); then
        command -v sudo >/dev/null || fail "That needs root, and there is no sudo. Install them as root, then run this again."
        as_root=(sudo)
    fi
    "${as_root[@]}" apt-get update --quiet=2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --yes "${missing[@]}"
}

# npm writes the hidden lock file last, so an install that was cut off is repeated.
need_npm_packages() {
    local folder=$1 description=$2
    [[ $folder/node_modules/.package-lock.json -nt $folder/package-lock.json ]] && return
    say "Installing $description into $folder/node_modules"
    npm ci --prefix "$folder" --include=dev --no-audit --no-fund
}

need_build_tools() {
    command -v cargo >/dev/null || fail "Rust is missing. Install 1.95 or later from https://rustup.rs, then run this again."
    command -v npm >/dev/null || fail "Node.js is missing. Install 20.19 or later with npm, then run this again."
    need_packages build-essential pkg-config libdbus-1-dev libwebkit2gtk-4.1-dev
    need_npm_packages ui "the window's npm packages"
}
