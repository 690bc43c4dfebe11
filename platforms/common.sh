# Sourced by each platform's `run` script. It changes to the project's root directory.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Downloads and emulator state, kept between runs.
cache_directory=${LIVECOMP_PLATFORM_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/livecomp-platforms}
mkdir -p "$cache_directory"
# An interpreter that has livecomp's dependencies and its `test` extra.
python=${PYTHON:-$PWD/.venv/bin/python}

install_debian_packages() {
  dpkg -s "$@" >/dev/null 2>&1 && return
  local sudo_prefix
  sudo_prefix=$([ "$(id -u)" = 0 ] || echo sudo)
  $sudo_prefix apt-get update -qq
  $sudo_prefix env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "$@"
}

create_default_venv() {
  [ -x "$python" ] && return
  python3 -m venv .venv
  .venv/bin/pip install -q -e ".[test]"
}
