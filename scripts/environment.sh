# Sourced by the other scripts: keeps .venv in step with pyproject.toml.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

create_venv() {
  local python
  for python in ${PYTHON:+"$PYTHON"} python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      "$python" -m venv --clear "$venv"
      return
    fi
  done
  echo "Error: hpsearch needs Python 3.11 or later. Install it, or name it in \$PYTHON." >&2
  exit 2
}

pip_install() {
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check "$@" >&2
}

# On Linux the usual torch is a CUDA build of several GB, which only a GPU machine needs.
prefer_cpu_torch() {
  if [ "$(uname -s)" != Linux ] || nvidia-smi -L >/dev/null 2>&1; then return; fi
  local cpu_build
  cpu_build="$(grep '^torch==' "$root/constraints.txt")+cpu"
  pip_install --no-deps "$cpu_build" 2>/dev/null ||
    pip_install --no-deps --retries 1 --index-url https://download.pytorch.org/whl/cpu "$cpu_build" ||
    echo "No CPU build of torch is on offer, so the usual one is used." >&2
}

# install [EXTRA]...: the package with these extras, unless that is done already.
install() {
  [ -x "$venv/bin/pip" ] || create_venv
  local wanted extra missing=()
  wanted="$root $(cat "$root/pyproject.toml" "$root/constraints.txt" | cksum)"
  for extra in base "$@"; do
    [ "$(cat "$venv/.installed-$extra" 2>/dev/null)" = "$wanted" ] || missing+=("$extra")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "Installing hpsearch${*:+ with $*} into $venv" >&2
  case " $* " in *" train "* | *" gp "*) prefer_cpu_torch ;; esac
  local IFS=,
  (cd "$root" && pip_install --constraint constraints.txt --editable ".${*:+[$*]}")
  for extra in "${missing[@]}"; do echo "$wanted" >"$venv/.installed-$extra"; done
}
