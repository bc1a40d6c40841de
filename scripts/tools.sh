# shellcheck shell=bash
# The pinned tools that the tests and linters need, installed once under target/tools and put on PATH.
# Source this from the repository's root, then call the group that you need.

tools=$PWD/target/tools
mkdir -p "$tools/bin"
# Debian keeps nginx in /usr/sbin, which is not on an ordinary user's PATH.
export PATH="$tools/bin:$PATH:/usr/sbin"

test_tools() {
    require git cargo cc
    python_tools
    from_npm c8@12.0.0 c8
    from_conda go-nocgo=1.26.3 go gofmt
    from_conda seaweedfs=4.18 weed
    has ps || from_conda procps-ng=4.0.6 ps
    has make || from_conda make=4.4.1 make
    # conda-forge has no Chromium, and its nginx cannot take a PUT.
    has chromium || install_chromium
    [[ $(nginx -V 2>&1) == *http_dav_module* ]] || from_debian usr/sbin/nginx nginx
}

python_tools() {
    from_pypi pytest==9.2.0 pytest-cov==7.1.0 ruff==0.17.8 mypy==2.5.0 uv==0.14.1 maturin==1.17.3
}

shell_tools() {
    from_conda shellcheck=0.11.0 shellcheck
}

workflow_tools() {
    shell_tools
    from_conda actionlint=1.7.12 actionlint
}

javascript_tools() {
    from_npm oxlint@1.101.0 oxlint
    from_npm typescript@7.1.2 tsc
    from_npm @types/node@26.6.13
}

has() {
    command -v "$1" >/dev/null
}

fail() {
    printf 'error: %s\nhint: %s\n' "$1" "$2" >&2
    exit 2
}

require() {
    local program
    for program; do
        has "$program" || fail "$program is not on PATH" "install it, and run this again"
    done
}

# Runs a command unless it has already succeeded with the same arguments. Checks run side by side, hence the lock.
once() (
    stamp=$tools/done-$(printf '%s' "$*" | cksum | tr ' ' -)
    if [ ! -e "$stamp" ] && has flock; then
        exec 9>"$tools/lock"
        flock 9
    fi
    if [ ! -e "$stamp" ]; then
        "$@" >&2 && touch "$stamp"
    fi
)

# link FOLDER PROGRAM...: only the named programs reach PATH, not all that a package brings.
link() {
    local folder=$1 program
    shift
    for program; do
        launcher "$program" "exec $(printf %q "$folder/$program")"
    done
}

# from_pypi REQUIREMENT...
from_pypi() {
    require python3
    once python3 -m venv "$tools/python"
    once "$tools/python/bin/python" -m pip install --quiet --disable-pip-version-check "$@"
    PATH="$tools/python/bin:$PATH"
}

# from_npm PACKAGE@VERSION PROGRAM...
from_npm() {
    require node npm
    once npm install --prefix "$tools/npm" --save-exact --ignore-scripts --no-audit --no-fund --loglevel=error "$1"
    link "$tools/npm/node_modules/.bin" "${@:2}"
}

# from_conda PACKAGE=VERSION PROGRAM...: with no conda client, the machine's own copy will do.
from_conda() {
    local client prefix=$tools/conda/${1/=/-}
    if client=$(command -v micromamba || command -v mamba || command -v conda); then
        MAMBA_ROOT_PREFIX=$tools/mamba once "$client" create --quiet --yes --prefix "$prefix" --override-channels -c conda-forge "$1"
        link "$prefix/bin" "${@:2}"
    elif ! has "$2"; then
        fail "$2 is not on PATH, and there is no micromamba to install it with" \
            "install micromamba, or put $2 ${1#*=} on PATH"
    fi
}

install_chromium() {
    local browser
    for browser in google-chrome chromium-browser "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"; do
        if has "$browser"; then
            launcher chromium "exec '$(command -v "$browser")'"
            return
        fi
    done
    if [ "$(id -u)" = 0 ] && has apt-get; then
        apt-get update -qq
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium fonts-dejavu-core >&2
    else
        from_debian usr/lib/chromium/chromium chromium chromium-common fonts-dejavu-core
    fi
}

# from_debian PROGRAM_PATH PACKAGE...: unpacks them, and the libraries that this machine lacks. Needs no root.
from_debian() {
    local apt=$tools/apt root=$tools/debian name=${1##*/} libraries package
    local options=(-qq -o "Dir::State::Lists=$apt/lists" -o "Dir::Cache=$apt" -o Debug::NoLocking=true)
    has apt-get || fail "$name is not on PATH" "install it with your package manager"
    mkdir -p "$apt/lists/partial" "$apt/archives/partial"
    apt-get "${options[@]}" update
    apt-get "${options[@]}" install --download-only --reinstall --no-install-recommends "${@:2}"
    for package in "$apt"/archives/*.deb; do
        dpkg --extract "$package" "$root"
        rm "$package"
    done
    echo "<fontconfig><dir>$root/usr/share/fonts</dir><cachedir>$root/cache</cachedir></fontconfig>" >"$root/fonts.conf"
    libraries=lib/$(uname -m)-linux-gnu
    launcher "$name" "$(printf 'FONTCONFIG_FILE=%q LD_LIBRARY_PATH=%q exec %q' "$root/fonts.conf" \
        "$root/usr/$libraries:$root/usr/$libraries/pulseaudio:$root/$libraries" "$root/$1")"
}

# launcher NAME COMMAND: a script, since some programs look for their files beside the path that started them.
launcher() {
    printf '#!/bin/sh\n%s "$@"\n' "$2" >"$tools/bin/.$1.$$"
    chmod +x "$tools/bin/.$1.$$"
    mv -f "$tools/bin/.$1.$$" "$tools/bin/$1"
}
