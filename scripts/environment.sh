# Sourced by the other scripts: keeps .venv in step with pyproject.toml.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

# Any Python's pip will do. It runs outside the clone, where pyenv would obey .python-version.
any_pip() {
  (cd / && "${PYTHON:-python3}" -m pip --disable-pip-version-check "$@")
}

# The machine's uv, or else one in .uv.
find_uv() {
  PATH=$PATH:$root/.uv/bin
  command -v uv >/dev/null || any_pip install -qq --target "$root/.uv" uv >&2 || {
    echo "Error: pip could not fetch uv, which sets up Python and the libraries." \
      "Install it: https://docs.astral.sh/uv/" >&2
    exit 2
  }
  # uv does not read pip's settings, and a mirror named there may be the only registry in reach.
  local named mirror
  named=$(any_pip config list 2>/dev/null | sed -n "s/^[a-z]*\.index-url='\(.*\)'$/\1/p") || true
  mirror=${PIP_INDEX_URL:-${named##*$'\n'}}
  if [ -n "$mirror" ]; then export UV_DEFAULT_INDEX=${UV_DEFAULT_INDEX:-$mirror}; fi
}

# uv downloads the Python of .python-version if the machine has none.
create_venv() {
  local version
  version=$(cat "$root/.python-version")
  "$venv/bin/python" -c "import sys; sys.exit(sys.version_info < (${version/./, }))" 2>/dev/null ||
    uv venv --quiet --clear --seed --python "${PYTHON:-$version}" "$venv"
}

# install [EXTRA]...: the package with these extras, unless that is done already.
install() {
  local wanted extra missing=()
  wanted="$root $(cksum <"$root/pyproject.toml")"
  for extra in base "$@"; do
    [ "$(cat "$venv/.installed-$extra" 2>/dev/null)" = "$wanted" ] || missing+=("$extra")
  done
  [ ${#missing[@]} -gt 0 ] || return 0

  echo "Installing hpsearch${*:+ with $*} into $venv" >&2
  find_uv
  create_venv
  local IFS=,
  local command=(uv pip install --quiet --compile-bytecode --python "$venv" --directory "$root")
  command+=(--editable ".${*:+[$*]}")
  # uv chooses torch's build by the GPU's driver, from an index that not every machine reaches.
  if ! "${command[@]}" --torch-backend "${UV_TORCH_BACKEND:-auto}" 2>/dev/null; then
    "${command[@]}"
    echo "torch could not be had from its own index, so it is the registry's usual build." >&2
  fi
  for extra in "${missing[@]}"; do echo "$wanted" >"$venv/.installed-$extra"; done
}
